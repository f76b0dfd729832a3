#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "actors/model/message.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// Gets shipped files from the manager. A stager has no event loop, so it asks through a child,
// `heddle download`, whose one connection serves all of a container's files.
class Downloader {
public:
  // The child is started when it is first needed, and its complaints go to `err`.
  Downloader(Path nodeFolder, int err) : nodeFolder_(std::move(nodeFolder)), err_(err) {}
  Downloader(const Downloader&) = delete;
  Downloader& operator=(const Downloader&) = delete;
  ~Downloader() noexcept;

  // The name ends in the file's digest. Throws Error if what `take` was given does not match that.
  void download(const std::string& name, const std::function<void(std::string_view)>& take);

private:
  void start();
  Message ask(const Message& request);

  Path nodeFolder_;
  int err_;
  pid_t child_ = 0;
  Fd socket_;
};

}  // namespace heddle
