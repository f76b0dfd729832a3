#include "runtime/node/launch/output_files.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/limits.hpp"
#include "runtime/node/logs/pipe_readers.hpp"

namespace heddle {
namespace {

// Says which stream a descriptor is for, and carries that descriptor.
struct DescriptorMessage {
  char stream = 0;
  iovec data{&stream, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

using PathBuffer = std::array<char, PATH_MAX>;

// Finds the name and status of the regular file that a link leads to. The kernel follows the link,
// so that its protection of links in shared folders applies.
bool findLinkedFile(const char* link, PathBuffer& name, struct stat& status) {
  const int file = open(link, O_PATH | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  std::array<char, 32> entry{};
  fmt::format_to_n(entry.data(), entry.size() - 1, "/proc/self/fd/{}", file);
  struct stat opened{};
  struct stat named{};
  const bool found = fstat(file, &opened) == 0 && S_ISREG(opened.st_mode) &&
                     readlink(entry.data(), name.data(), name.size() - 1) > 0 &&
                     lstat(name.data(), &named) == 0 && isSameFile(named, opened);
  close(file);
  if (found) {
    status = named;
  }
  return found;
}

}  // namespace

OutputFiles::OutputFiles(const Command& command) : merges_(command.mergesStreams) {
  targets_[0].path = command.stdoutFile;
  targets_[1].path = command.stderrFile;
  for (Target& target : targets_) {
    for (size_t slash = target.path.find('/', 1); slash < PATH_MAX;
         slash = target.path.find('/', slash + 1)) {
      target.folders.push_back(target.path.substr(0, slash));
    }
  }
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()),
        "create a socket");
  sender_ = Fd(ends[0]);
  receiver_ = Fd(ends[1]);
}

OutputFiles::~OutputFiles() noexcept {
  for (const Target& target : targets_) {
    if (target.file >= 0) {
      close(target.file);
    }
  }
}

int OutputFiles::openFor(const Target& target) {
  constexpr int kFlags = O_CREAT | O_APPEND | O_NOCTTY | O_NONBLOCK;
  constexpr mode_t kAnyoneWrites = 0666;  // The umask applies.
  const char* path = target.path.c_str();
  struct stat old{};
  if (lstat(path, &old) < 0) {
    for (const std::string& folder : target.folders) {
      if (access(folder.c_str(), F_OK) < 0 && mkdir(folder.c_str(), ACCESSPERMS) < 0 &&
          errno != EEXIST) {
        return -1;
      }
    }
    return open(path, O_RDWR | O_EXCL | kFlags, kAnyoneWrites);
  }
  PathBuffer linked{};
  const bool isLinked = S_ISLNK(old.st_mode) && findLinkedFile(path, linked, old);
  const char* file = isLinked ? linked.data() : path;
  // An earlier run that still lives keeps the old file, where nobody sees what it writes.
  if (S_ISREG(old.st_mode) && access(file, W_OK) == 0 && unlink(file) == 0) {
    return open(file, O_RDWR | O_EXCL | kFlags, old.st_mode & kAnyoneWrites);
  }
  return open(path, O_WRONLY | O_TRUNC | kFlags, kAnyoneWrites);
}

bool OutputFiles::redirect(int stream) const {
  const Target& target = targets_.at(stream - 1);
  struct stat named{};
  struct stat opened{};
  if (stream == STDERR_FILENO &&
      (merges_ || (stat(target.path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &opened) == 0 &&
                   isSameFile(named, opened)))) {
    return dup2(STDOUT_FILENO, stream) >= 0 && passBack(stream);
  }
  if (target.path.empty()) {
    return true;
  }
  const int file = openFor(target);
  // Only the opening was not to block.
  return file >= 0 && fcntl(file, F_SETFL, O_APPEND) == 0 && dup2(file, stream) >= 0 &&
         close(file) == 0 && passBack(stream);
}

bool OutputFiles::passBack(int stream) const {
  DescriptorMessage message{.stream = static_cast<char>(stream)};
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(stream));
  std::memcpy(CMSG_DATA(rights), &stream, sizeof(stream));
  return sendmsg(sender_, &message.header, 0) == 1;
}

void OutputFiles::collect() {
  for (size_t count = 0; count < targets_.size(); ++count) {
    DescriptorMessage message;
    if (recvmsg(receiver_, &message.header, MSG_CMSG_CLOEXEC) != 1 ||
        CMSG_FIRSTHDR(&message.header) == nullptr) {
      return;
    }
    int file = -1;
    std::memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&message.header)), sizeof(file));
    if (struct stat kind{};
        fstat(file, &kind) == 0 && (S_ISREG(kind.st_mode) || S_ISFIFO(kind.st_mode))) {
      targets_.at(message.stream - 1).file = file;
    } else {
      close(file);
    }
  }
}

std::string OutputFiles::nameOf(int stream) const {
  return descriptorName(getpid(), targets_.at(stream - 1).file);
}

std::string OutputFiles::endOfStderr() const {
  const int file = targets_[1].file;
  struct stat status{};
  if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode)) {
    return "";
  }
  std::string end(std::min<size_t>(status.st_size, limits::kStderrTailBytes), '\0');
  end.resize(
      std::max<ssize_t>(0, pread(file, end.data(), end.size(), status.st_size - std::ssize(end))));
  return end;
}

}  // namespace heddle
