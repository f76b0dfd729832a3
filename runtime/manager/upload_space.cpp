#include "runtime/manager/upload_space.hpp"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <optional>

#include <sys/stat.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "runtime/node/files/folders.hpp"

namespace heddle {
namespace {

constexpr int64_t kSpareBytes = 2 * limits::kShippedBytes;
constexpr std::chrono::seconds kSpareTime = std::chrono::hours(24);
constexpr int kPauseToCountRatio = 20;

std::optional<struct stat> statusOfUpload(const Path& file) {
  struct stat status{};
  return lstat(file.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

// The name is KEY.USER, KEY.USER.DIGEST or DIGEST.USER, and a user's may have dots.
std::string uploaderOf(const std::string& name) {
  const std::string rest = name.substr(name.find('.') + 1);
  const size_t dot = rest.rfind('.');
  return dot != std::string::npos && keys::isDigest(rest.substr(dot + 1)) ? rest.substr(0, dot)
                                                                          : rest;
}

}  // namespace

void UploadSpace::require(const std::string& user, uint64_t bytes) {
  const auto amount = static_cast<int64_t>(bytes);
  if (amount == 0 || (counted_ && inUse_.allows(user, amount, limitBesideSpares()))) {
    return;
  }
  if (!refused_.contains(user) || std::chrono::steady_clock::now() >= refusalsStandUntil_) {
    count();
  }
  const int64_t limit = limitBesideSpares() + spareBytes_.total();
  if (!inUse_.allows(user, amount, limit)) {
    refused_.insert(user);
    refuse(user, amount, limit);
  }
  if (!inUse_.allows(user, amount, limit - spareBytes_.total())) {
    // More than is needed, so that the next part needs no count.
    dropSparesPast((limit - (limit / 10) - inUse_.total() - amount) / 2);
  }
}

void UploadSpace::add(const std::string& user, uint64_t bytes) {
  inUse_.add(user, static_cast<int64_t>(bytes));
}

void UploadSpace::trim() {
  count();
  dropSparesPast(kSpareBytes);
}

void UploadSpace::count() {
  const auto start = std::chrono::steady_clock::now();
  inUse_ = {};
  spareBytes_ = {};
  spares_.clear();
  std::set<ino_t> seen;  // Submissions share a file by hard links.
  const auto countInUse = [&](const Path& file, const std::string& user) {
    const auto status = statusOfUpload(file);
    if (status && seen.insert(status->st_ino).second) {
      inUse_.add(user, status->st_size);
    }
    return status.has_value();
  };
  // Uploads first, since a commit moves them to the others.
  for (const std::string& name : inputs_.uploadNames()) {
    countInUse(inputs_.uploadPathOf(name), uploaderOf(name));
  }
  for (const std::string& name : inputs_.names()) {
    countInUse(inputs_.pathOf(name), uploaderOf(name));
  }
  std::erase_if(drafts_, [&](const auto& draft) { return !countInUse(draft.first, draft.second); });

  const time_t cutoff = std::time(nullptr) - kSpareTime.count();
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(copies_, gone)) {
    const auto status = statusOfUpload(entry.path());
    if (!status || drafts_.contains(entry.path())) {
      continue;
    }
    if (status->st_mtime < cutoff) {
      unlink(entry.path().c_str());
    } else if (!seen.contains(status->st_ino)) {
      const std::string user = uploaderOf(entry.path().filename());
      spares_[user].emplace(status->st_mtime, Spare{entry.path(), status->st_size});
      spareBytes_.add(user, status->st_size);
    }
  }
  counted_ = true;
  refused_.clear();
  const auto end = std::chrono::steady_clock::now();
  refusalsStandUntil_ = end + ((end - start) * kPauseToCountRatio);
}

void UploadSpace::dropSparesPast(int64_t bytes) {
  while (spareBytes_.total() > std::max<int64_t>(bytes, 0)) {
    const std::string user = spareBytes_.heaviest();
    auto& own = spares_.at(user);
    const Spare oldest = own.extract(own.begin()).mapped();
    unlink(oldest.path.c_str());
    spareBytes_.add(user, -oldest.bytes);
  }
}

int64_t UploadSpace::limitBesideSpares() const {
  makeFolder(copies_, kPrivateFolder);
  const auto disk = std::filesystem::space(copies_);
  const int64_t byDisk = inUse_.total() + static_cast<int64_t>(disk.available) -
                         static_cast<int64_t>(usualReserve(disk.capacity));
  return setting_ > 0 ? std::min(byDisk, setting_ - spareBytes_.total()) : byDisk;
}

void UploadSpace::refuse(const std::string& user, int64_t bytes, int64_t limit) const {
  const bool bySetting = setting_ > 0 && limit == setting_;
  const int64_t held = inUse_.heldBy(user);
  // Their own use is the cause if the bytes would fit without it.
  if (inUse_.total() - held + bytes <= limit) {
    throw Error(ErrorCode::kOverShare,
                "not submitted: {} holds {} of the manager's {} for uploads{}, and {} more would "
                "leave too little for others; wait for their applications to end, or give large "
                "files by URL",
                user, bytesText(held), bytesText(limit), bySetting ? " (manager.upload_space)" : "",
                bytesText(bytes));
  }
  if (bySetting) {
    throw Error(
        "not submitted: the manager's {} for uploads has no room for {}; wait, or have an admin "
        "raise manager.upload_space",
        bytesText(limit), bytesText(bytes));
  }
  throw Error("not submitted: the manager's disk has no room for {}; free some in {}",
              bytesText(bytes), copies_.string());
}

}  // namespace heddle
