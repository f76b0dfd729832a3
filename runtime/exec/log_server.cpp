#include "runtime/exec/log_server.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include "runtime/exec/log_file.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kFollowTime{2};
constexpr std::chrono::seconds kBeatInterval{10};

}  // namespace

struct LogServer::Link {
  kj::Own<Connection> connection;
  bool heard = true;
  Tasks tasks{};
};

LogServer::LogServer(EventLoop& loop, Path folder)
    : loop_(loop), folder_(std::move(folder)), notifier_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  // A user has few inotify instances. Without one, followers get new output a little later.
  if (notifier_.get() >= 0) {
    tasks_.add(loop_.whenReadable(notifier_, [this] { onFileEvents(); }));
  }
}

kj::Promise<void> LogServer::serve(kj::Own<Connection> connection) {
  auto link = kj::heap<Link>(std::move(connection));
  link->tasks.add(beat(*link));
  auto served = link->connection->serve(
      [this, &current = *link](const Message& message) -> kj::Promise<void> {
        current.heard = true;
        if (message->isReadLog()) {
          Connection& peer = *current.connection;
          current.tasks.add(kj::evalNow([&] {
                              return answer(peer, message);
                            }).catch_([&peer, message](kj::Exception&& exception) {
            peer.send(refusal(message->getCall(), describe(exception)));
          }));
        }
        return kj::READY_NOW;
      });
  return served.ignoreResult().attach(std::move(link));
}

// Without this, a node would never notice that the manager's machine had vanished.
kj::Promise<void> LogServer::beat(Link& link) {
  if (!std::exchange(link.heard, false)) {
    link.connection->close("the manager is silent");
    return kj::READY_NOW;
  }
  link.connection->send(Message::build([](Draft out) { out.setHeartbeat(); }));
  return loop_.after(kBeatInterval).then([this, &link] { return beat(link); });
}

kj::Promise<void> LogServer::answer(Connection& connection, const Message& request) {
  const auto wanted = request->getReadLog();
  const auto reply = [&connection, request](const std::string& bytes) {
    connection.send(Message::build([&](Draft out) {
      out.setCall(request->getCall());
      out.initLogChunk().setBytes(asData(bytes));
    }));
  };
  // Watch first, so that a write between the read and the wait is not missed.
  auto written = wanted.getFollow()
                     ? whenWritten(logFileName(wanted.getContainer(), wanted.getStream()))
                     : kj::Promise<void>(kj::READY_NOW);
  if (const std::string bytes = read(wanted); !bytes.empty() || !wanted.getFollow()) {
    reply(bytes);
    return kj::READY_NOW;
  }
  return written.exclusiveJoin(loop_.after(kFollowTime)).then([this, request, reply] {
    reply(read(request->getReadLog()));
  });
}

std::string LogServer::read(wire::ReadLog::Reader request) const {
  const Path path = folder_ / logFileName(request.getContainer(), request.getStream());
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 && errno == ENOENT) {
    return "";
  }
  return readAt(check(file.get(), "open a log"), request.getOffset(), limits::kChunkBytes);
}

kj::Promise<void> LogServer::whenWritten(const std::string& name) {
  if (watch_ < 0) {
    watch_ = inotify_add_watch(notifier_, folder_.c_str(), IN_MODIFY);
  }
  auto written = kj::newPromiseAndFulfiller<void>();
  const auto entry = followers_.emplace(name, std::move(written.fulfiller));
  return written.promise.attach(kj::defer([this, entry] { followers_.erase(entry); }));
}

void LogServer::onFileEvents() {
  alignas(inotify_event) std::array<char, 16 * limits::kKib> buffer{};
  for (ssize_t size = 0; (size = ::read(notifier_, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(&buffer.at(at));
      const auto [first, last] = followers_.equal_range(event->len > 0 ? &event->name[0] : "");
      std::for_each(first, last, [](auto& follower) { follower.second->fulfill(); });
      at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
    }
  }
  if (followers_.empty() && watch_ >= 0) {
    inotify_rm_watch(notifier_, std::exchange(watch_, -1));
  }
}

}  // namespace heddle
