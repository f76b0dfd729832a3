#include "apps/common/terminal/output_file.hpp"

#include <unistd.h>

#include "runtime/os/files.hpp"

namespace heddle {

void OutputFile::willAdd(uint64_t bytes) {
  if (!start_) {
    start_ = lseek(fd_, 0, (fcntl(fd_, F_GETFL) & O_APPEND) != 0 ? SEEK_END : SEEK_CUR);
  }
  added_ += bytes;
}

bool OutputFile::rewind() {
  if (added_ == 0 || isNullDevice(fd_)) {
    return true;
  }
  struct stat status{};
  if (fstat(fd_, &status) < 0 || !S_ISREG(status.st_mode) ||
      status.st_size != *start_ + static_cast<off_t>(added_) || ftruncate(fd_, *start_) < 0) {
    return false;
  }
  added_ = 0;
  return lseek(fd_, *start_, SEEK_SET) >= 0;
}

bool isNullDevice(int fd) {
  struct stat status{};
  struct stat null{};
  return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) && stat("/dev/null", &null) == 0 &&
         status.st_rdev == null.st_rdev;
}

bool leadToSameFile(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && isSameFile(first, second);
}

}  // namespace heddle
