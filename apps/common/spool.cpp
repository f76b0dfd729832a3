#include "apps/common/spool.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/limits.hpp"
#include "runtime/config/home.hpp"

namespace heddle {

Spool::Spool(std::string contents)
    : contents_(std::move(contents)), folder_(environmentValue("TMPDIR")) {
  if (folder_.empty()) {
    folder_ = "/tmp";
  }
}

void Spool::append(std::string_view bytes) {
  if (file_.get() < 0) {
    std::string name = folder_ / "heddle-XXXXXX";
    file_ = Fd(mkostemp(name.data(), O_CLOEXEC | O_APPEND));
    if (file_.get() >= 0) {
      unlink(name.c_str());
    }
  }
  if (file_.get() < 0 || !writeAll(file_, bytes)) {
    throwSystemError(fmt::format("keep {} in {} (TMPDIR)", contents_, folder_.string()));
  }
  size_ += bytes.size();
}

void Spool::release(uint64_t offset, uint64_t size) {
  if (size >= limits::kChunkBytes) {
    fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size));
  }
}

void Spool::clear() {
  if (size_ > 0 && ftruncate(file_, 0) == 0) {
    size_ = 0;
  }
}

}  // namespace heddle
