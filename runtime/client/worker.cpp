#include "runtime/client/worker.hpp"

#include <csignal>

#include <poll.h>
#include <sys/socket.h>

#include "actors/appmaster/sdk/worker_actor.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/host/supervisor.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

int runActor(const Credential& credential, Fd socket) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);  // Signals belong to the worker's own code.
  try {
    EventLoop loop;
    const ContainerId id = ContainerId::from(credential->getToken().getIdentity().getContainer());
    Supervisor supervisor(loop, 1, Supervisor::OnCrash::kExit, [id] {
      return std::vector<Member>{{Address::kMain, "worker", [id](Context& context) {
                                    return std::make_unique<WorkerActor>(context, id);
                                  }}};
    });
    Tasks connections;
    connections.add(
        supervisor.attach(adoptSocket(loop, std::move(socket)), identity(wire::Role::WORKER)));
    connections.add(supervisor.keepAttached(
        [&] { return dialRemote(loop, credential, ConnectionKind::kControl); },
        wire::Role::MANAGER));
    return loop.wait(supervisor.exitStatus());
  } catch (const std::exception& error) {
    log(Level::kError, "worker", error.what());
    return 1;
  }
}

bool askToDrain(int socket) {
  return writeFrame(socket, Message::build([](Draft out) { out.setDrain(); }));
}

[[noreturn]] void throwCutOff() {
  throw Error("this worker has been cut off from its master");
}

}  // namespace

Worker::Worker() {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const Credential credential = containerCredential(wire::Role::WORKER);
  auto sockets = socketPair();
  socket_ = std::move(sockets.ours);
  thread_ = std::thread([this, credential, socket = sockets.theirs.release()] {
    status_ = runActor(credential, Fd(socket));
  });
}

Worker::~Worker() {
  if (thread_.joinable()) {
    constexpr int kPatienceMs = 2000;  // The master may be gone for good.
    if (pollfd drained{socket_, POLLRDHUP, 0}; askToDrain(socket_)) {
      poll(&drained, 1, kPatienceMs);
    }
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
  }
}

void Worker::send(std::string_view message) {
  post(dataNote(message));
}

void Worker::reportProgress(float fraction) {
  post(Note::build([&](auto out) { out.setProgress(fraction); }));
}

void Worker::reportError(const std::string& text) {
  post(Note::build([&](auto out) { out.setError(clipped(text)); }));
}

void Worker::post(const Note& note) {
  if (!writeFrame(socket_, Message::build([&](Draft out) { out.setNote(*note); }))) {
    throwCutOff();
  }
}

std::optional<std::string> Worker::receive(std::chrono::milliseconds wait) {
  pollfd readable{socket_, POLLIN, 0};
  if (received_.empty() &&
      poll(&readable, 1, static_cast<int>(std::clamp<int64_t>(wait.count(), 0, INT32_MAX))) > 0) {
    const auto frame = readFrame(socket_);
    if (!frame) {
      throwCutOff();
    }
    for (const Message& message : unbatch(*frame)) {
      received_.emplace_back(view(message->getNote().getData()));
    }
  }
  if (received_.empty()) {
    return std::nullopt;
  }
  std::string message = std::move(received_.front());
  received_.pop_front();
  return message;
}

void Worker::finish() {
  if (thread_.joinable()) {
    askToDrain(socket_);
    thread_.join();
  }
  if (status_ != 0) {
    throwCutOff();
  }
}

}  // namespace heddle
