#include "runtime/node/files/downloader.hpp"

#include <csignal>

#include <sys/wait.h>

#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/node/launch/launcher.hpp"
#include "runtime/os/digest.hpp"

namespace heddle {

Downloader::~Downloader() noexcept {
  if (child_ != 0) {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }
}

void Downloader::download(const std::string& name,
                          const std::function<void(std::string_view)>& take) {
  Digest digest;
  for (uint64_t offset = 0;;) {
    const Message reply = ask(Message::build([&](Draft out) {
      out.initReadFile().setName(name);
      out.getReadFile().setOffset(offset);
    }));
    const auto bytes = view(reply->getFileChunk());
    if (bytes.empty()) {
      break;
    }
    digest.add(bytes);
    take(bytes);
    offset += bytes.size();
  }
  if (!name.ends_with(digest.hex())) {
    ask(Message::build([&](Draft out) { out.setFileDamaged(name); }));
    throw Error("the manager's copy is damaged; submit it again");
  }
}

void Downloader::start() {
  auto [ours, theirs] = socketPair();
  const Command command{{"/proc/self/exe", "download", nodeFolder_}, {}, "/"};
  const auto started = startProcess(
      {.command = command, .user = ownAccount(), .out = err_, .err = err_, .in = theirs});
  if (const auto* failure = std::get_if<StartFailure>(&started)) {
    throw Error("cannot start the download: {}", std::generic_category().message(failure->error));
  }
  child_ = std::get<pid_t>(started);
  socket_ = std::move(ours);
}

Message Downloader::ask(const Message& request) {
  if (child_ == 0) {
    start();
  }
  const auto reply = writeFrame(socket_, request) ? readFrame(socket_) : std::nullopt;
  if (!reply) {
    throw Error("the download ended early; its stderr says why");
  }
  if ((*reply)->isRefused()) {
    throw errorIn(**reply);
  }
  return *reply;
}

}  // namespace heddle
