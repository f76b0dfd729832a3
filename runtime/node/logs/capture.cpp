#include "runtime/node/logs/capture.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/exit.hpp"
#include "actors/model/text.hpp"
#include "runtime/node/logs/pipe_readers.hpp"

namespace heddle {

std::string Capture::pipeName() const {
  return heddle::pipeName(getpid(), pipe_.outlet.get());
}

bool Capture::pump() {
  return pipe_.read([this](std::string_view chunk) {
    tail_.append(chunk.substr(chunk.size() - std::min(chunk.size(), limits::kStderrTailBytes)));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), limits::kStderrTailBytes));
    while (!chunk.empty()) {
      const auto piece = chunk.substr(0, LogFile::kPartBytes - (bytes_ % LogFile::kPartBytes));
      store(piece);
      chunk.remove_prefix(piece.size());
    }
  });
}

// False, with errno set, on failure.
bool Capture::write(std::string_view chunk) {
  if (bytes_ % LogFile::kPartBytes == 0) {
    part_ = Fd(
        open(log_.partAt(bytes_).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kPrivateFile));
  }
  return part_.get() >= 0 && writeAll(part_, chunk);
}

void Capture::store(std::string_view chunk) {
  bool saved = !problem_.empty() || write(chunk);
  if (!saved && errno == ENOSPC) {
    makeRoom_();
    lseek(part_, static_cast<off_t>(bytes_ % LogFile::kPartBytes), SEEK_SET);
    saved = write(chunk);
  }
  if (!saved) {
    problem_ = "its output could not be saved: " + errnoText();
  }
  bytes_ += chunk.size();
}

void Capture::drain() {
  // No more than is there now: a process outside the container may have opened the pipe.
  int waiting = 0;
  ioctl(pipe_.outlet, FIONREAD, &waiting);
  for (const uint64_t end = bytes_ + waiting; bytes_ < end && pump();) {
  }
  if (tailSource_ && tail_.empty()) {
    tail_ = tailSource_();
  }
  if (part_.get() >= 0) {
    futimens(part_, nullptr);  // A log's age counts from its container's end.
  }
}

std::string_view Capture::lastLines() const {
  return std::string_view(tail_).substr(startOfLastLines(tail_, limits::kStderrTailLines));
}

}  // namespace heddle
