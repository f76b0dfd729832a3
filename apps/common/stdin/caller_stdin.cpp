#include "apps/common/stdin/caller_stdin.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "apps/common/spool.hpp"
#include "apps/common/terminal/output_file.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/os/process.hpp"

namespace heddle {
namespace {

// Many tasks never read, so the first part is small.
size_t partSizeAt(uint64_t offset) {
  return offset == 0 ? 16 * limits::kKib : limits::kChunkBytes;
}

[[noreturn]] void throwSharedInput() {
  throw Error("another program has read some of the task's stdin; give each its own input");
}

class FileStdin : public CallerStdin {
public:
  FileStdin(const struct stat& status, off_t start) : opened_(status), start_(start) {}

  std::optional<Part> look(uint64_t offset, bool /*demanded*/) override {
    Part part{readFrom(offset, partSizeAt(offset))};
    part.last = readFrom(offset + part.bytes.size(), 1).empty();
    requireUnchanged();
    if (!part.bytes.empty()) {
      sample_ = {offset, part.bytes.substr(0, kSampleBytes)};
    }
    return part;
  }

  void take(uint64_t total) override {
    if (total == taken_) {
      return;
    }
    if (lseek(STDIN_FILENO, 0, SEEK_CUR) != start_ + static_cast<off_t>(taken_)) {
      throwSharedInput();
    }
    taken_ = total;
    wasRead_ = true;
    lseek(STDIN_FILENO, start_ + static_cast<off_t>(taken_), SEEK_SET);
  }

  void repeat() override { repeats_ = wasRead_; }

private:
  static constexpr size_t kSampleBytes = 4096;

  // A file may grow under its first reader, as a log does.
  void requireUnchanged() const {
    struct stat now{};
    check(fstat(STDIN_FILENO, &now), "read stdin");
    const bool untouched = now.st_size == opened_.st_size &&
                           now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
                           now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec;
    if (untouched || !S_ISREG(now.st_mode) || !wasRead_) {
      return;
    }
    if (repeats_ || now.st_size <= opened_.st_size ||
        readFrom(sample_.first, sample_.second.size()) != sample_.second) {
      throw Error("the file on the task's stdin has changed since it began to read; start afresh");
    }
  }

  [[nodiscard]] std::string readFrom(uint64_t offset, size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(check(pread(STDIN_FILENO, bytes.data(), size, start_ + static_cast<off_t>(offset)),
                       "read stdin"));
    return bytes;
  }

  struct stat opened_;
  off_t start_;
  uint64_t taken_ = 0;
  std::pair<uint64_t, std::string> sample_;  // The start of the last part, and its offset.
  bool wasRead_ = false;
  bool repeats_ = false;
};

// A stream cannot be read twice, so what is taken is kept for the task's next run.
class StreamStdin : public CallerStdin {
public:
  enum class Kind : uint8_t { kPipe, kSocket, kTerminal, kDevice };

  explicit StreamStdin(Kind kind) : kind_(kind) {}

  [[nodiscard]] wire::StdinSource source() const override {
    return kind_ == Kind::kTerminal ? wire::StdinSource::TERMINAL : wire::StdinSource::STREAM;
  }

  std::optional<Part> look(uint64_t offset, bool demanded) override {
    if (offset < taken_) {
      if (!whyNotKept_.empty()) {
        throw Error(
            "the task had to run again, and its stdin cannot be repeated: {}; give it a "
            "file, as in '< input'",
            whyNotKept_);
      }
      return Part{kept_.read(offset, limits::kChunkBytes)};
    }
    if (seen_.empty() && !ended_ && (demanded || kind_ != Kind::kTerminal) &&
        isReady(STDIN_FILENO, POLLIN)) {
      lookAhead();
    }
    return seen_.empty() && !ended_ ? std::nullopt : std::optional(Part{seen_, ended_});
  }

  void take(uint64_t total) override {
    const size_t size = std::min<uint64_t>(total - std::min(total, taken_), seen_.size());
    if (size == 0) {
      return;
    }
    if (kind_ == Kind::kPipe || kind_ == Kind::kSocket) {
      removeFromStream(std::string_view(seen_).substr(0, size));
    }
    keep(std::string_view(seen_).substr(0, size));
    seen_.erase(0, size);
    taken_ += size;
  }

private:
  void lookAhead() {
    std::string bytes(partSizeAt(taken_), '\0');
    const ssize_t count = kind_ == Kind::kPipe     ? copyFromPipe(bytes)
                          : kind_ == Kind::kSocket ? recv(STDIN_FILENO, bytes.data(), bytes.size(),
                                                          MSG_PEEK | MSG_DONTWAIT)
                                                   : read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0 && kind_ == Kind::kTerminal && errno == EIO) {
      ended_ = true;  // It has hung up.
    } else if (count >= 0 || (errno != EAGAIN && errno != EINTR)) {
      seen_ = bytes.substr(0, check(count, "read stdin"));
      ended_ = count == 0;
    }
  }

  ssize_t copyFromPipe(std::string& bytes) {
    if (!copy_) {
      copy_.emplace();
    }
    if (taken_ > 0 && fcntl(STDIN_FILENO, F_GETPIPE_SZ) < std::ssize(bytes)) {
      fcntl(STDIN_FILENO, F_SETPIPE_SZ, bytes.size());  // If that is refused, it is only slower.
      fcntl(copy_->inlet, F_SETPIPE_SZ, bytes.size());
    }
    const ssize_t count = tee(STDIN_FILENO, copy_->inlet, bytes.size(), SPLICE_F_NONBLOCK);
    return count > 0 ? read(copy_->outlet, bytes.data(), count) : count;
  }

  static void removeFromStream(std::string_view expected) {
    std::string bytes(expected.size(), '\0');
    while (!expected.empty()) {
      const ssize_t count =
          isReady(STDIN_FILENO, POLLIN) ? read(STDIN_FILENO, bytes.data(), expected.size()) : 0;
      if (count <= 0 || !expected.starts_with(std::string_view(bytes).substr(0, count))) {
        throwSharedInput();
      }
      expected.remove_prefix(count);
    }
  }

  void keep(std::string_view bytes) {
    if (!whyNotKept_.empty()) {
      return;
    }
    try {
      if (kept_.size() + bytes.size() > limits::kRepeatableStdinBytes) {
        throw Error("it had read more than {} MiB", limits::kRepeatableStdinBytes / limits::kMib);
      }
      kept_.append(bytes);
    } catch (const Error& error) {
      whyNotKept_ = error.what();
      kept_.clear();
    }
  }

  Kind kind_;
  std::optional<Pipe> copy_;
  uint64_t taken_ = 0;
  std::string seen_;  // Looked at and not yet taken. It follows the first `taken_` bytes.
  bool ended_ = false;
  Spool kept_{"a copy"};
  std::string whyNotKept_;
};

}  // namespace

std::unique_ptr<CallerStdin> CallerStdin::open() {
  using Kind = StreamStdin::Kind;
  struct stat status{};
  // `nohup` leaves stdin open only for writing.
  if (fstat(STDIN_FILENO, &status) < 0 || (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY ||
      isNullDevice(STDIN_FILENO)) {
    return nullptr;
  }
  switch (status.st_mode & S_IFMT) {
    case S_IFREG:
    case S_IFBLK: return std::make_unique<FileStdin>(status, lseek(STDIN_FILENO, 0, SEEK_CUR));
    case S_IFIFO: return std::make_unique<StreamStdin>(Kind::kPipe);
    case S_IFSOCK: return std::make_unique<StreamStdin>(Kind::kSocket);
    case S_IFCHR:
      return std::make_unique<StreamStdin>(isatty(STDIN_FILENO) == 1 ? Kind::kTerminal
                                                                     : Kind::kDevice);
    default: return nullptr;
  }
}

}  // namespace heddle
