#include "actors/appmaster/sdk/worker_actor.hpp"

#include "actors/appmaster/inbox.hpp"

namespace heddle {

WorkerActor::WorkerActor(Context& context, ContainerId id)
    : Actor(context), manager_(exchange()), channel_(id, 0) {
  context.tickAfter(kTick);
}

void WorkerActor::receive(Address from, Received message) {
  if (message.isTick()) {
    context().tickAfter(kTick);
    manager_.tick();
    channel_.tick();
  } else if (manager_.hear(from, message)) {
    receiveFromManager(message);
  } else if (message.isOpened()) {
    code_ = from;
  } else if (from == code_) {
    receiveFromOwnCode(message);
  }
}

void WorkerActor::receiveFromManager(Received message) {
  switch (kindIn<WorkerFromManager>(message)) {
    case WorkerFromManager::OPENED: channel_.reconnected(); break;
    case WorkerFromManager::POST:
      for (const auto note : channel_.receive(message.getPost())) {
        send(code_, [&](Draft out) { out.setNote(note); });
      }
      break;
    case WorkerFromManager::DISMISSED: context().exit(1); break;
  }
}

void WorkerActor::receiveFromOwnCode(Received message) {
  switch (kindIn<WorkerFromOwnCode>(message)) {
    case WorkerFromOwnCode::NOTE: channel_.send(Note(message.getNote())); break;
    case WorkerFromOwnCode::DRAIN: draining_ = true; break;
    case WorkerFromOwnCode::CLOSED: context().exit(1); break;
  }
}

void WorkerActor::beforeSending() {
  if (const auto post = manager_.connected() ? channel_.takePost() : std::nullopt) {
    manager_.send(*post);
  }
  if (draining_ && channel_.drained()) {
    context().exit(0);
  }
}

}  // namespace heddle
