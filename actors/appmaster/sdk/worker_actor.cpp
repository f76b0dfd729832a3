#include "actors/appmaster/sdk/worker_actor.hpp"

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
  } else if (from == code_ && message.isClosed()) {
    context().exit(1);
  } else if (from == code_ && message.isNote()) {
    channel_.send(Note(message.getNote()));
  } else if (from == code_ && message.isDrain()) {
    draining_ = true;
  }
}

void WorkerActor::receiveFromManager(Received message) {
  if (message.isOpened()) {
    channel_.reconnected();
  } else if (message.isPost()) {
    for (const auto note : channel_.receive(message.getPost())) {
      send(code_, [&](Draft out) { out.setNote(note); });
    }
  } else if (message.isDismissed()) {
    context().exit(1);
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
