#include "runtime/manager/uploads.hpp"

#include <map>

#include <sys/stat.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/node/files/folders.hpp"

namespace heddle {
namespace {

constexpr uint64_t kSpareBytes = 2 * limits::kShippedBytes;
constexpr std::chrono::hours kSpareTime{24};
// Often, so that no one flush holds up the manager's connections or its commits.
constexpr uint64_t kFlushBytes = 8 * limits::kMib;

// A stored file's time is always set to a whole second, so a fraction shows that something has
// written to it since. Nodes check the digest, which would hold up the manager's connections.
void stampUpload(const Path& file) {
  std::filesystem::last_write_time(
      file, std::chrono::floor<std::chrono::seconds>(std::filesystem::last_write_time(file)));
}

bool looksIntact(const Path& file, uint64_t size) {
  struct stat status{};
  return lstat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         std::cmp_equal(status.st_size, size) && status.st_mtim.tv_nsec == 0;
}

// A whole copy is named for its digest and its user, with a dot between.
bool isDraft(const Path& file) {
  return !file.has_extension();
}

bool belongsTo(const std::string& input, const std::string& submission) {
  return input == submission || input.starts_with(submission + ".");
}

}  // namespace

Uploads::Partial::~Partial() noexcept {
  unlink(draft.c_str());
}

Uploads::Uploads(const Path& managerFolder, const Inputs& inputs)
    : folder_(managerFolder / "files"), inputs_(inputs) {
  makeFolder(folder_, kPrivateFolder);
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (isDraft(entry.path())) {  // The last manager was killed as it arrived.
      unlink(entry.path().c_str());
    }
  }
}

uint64_t Uploads::receive(std::string_view user, wire::UploadFile::Reader part,
                          std::unique_ptr<Partial>& partial) {
  const auto digest = view(part.getDigest());
  if (!keys::isSubmitKey(view(part.getKey())) || !keys::isDigest(digest) ||
      part.getSize() > limits::kShippedBytes) {
    throw Error("an upload needs a submission's key, a SHA-256 digest, and at most {}",
                bytesText(limits::kShippedBytes));
  }
  const Path whole = folder_ / fmt::format("{}.{}", digest, user);
  if (!looksIntact(whole, part.getSize())) {
    if (!partial || partial->target != whole) {
      makeFolder(folder_, kPrivateFolder);
      std::filesystem::remove_all(whole);
      const auto disk = std::filesystem::space(folder_);
      if (disk.available < part.getSize() + usualReserve(disk.capacity)) {
        throw Error("not submitted: the manager's disk has no room for {}; free some in {}",
                    bytesText(part.getSize()), folder_.string());
      }
      partial = std::make_unique<Partial>(folder_ / randomHex(32));
      partial->target = whole;
    }
    auto current = std::move(partial);  // So that a failure leaves nothing.
    append(part, *current);
    if (current->bytes < part.getSize()) {
      partial = std::move(current);
      return partial->bytes;
    }
    if (current->digest.hex() != digest) {
      throw Error("not submitted: a file changed while it was being uploaded; try again");
    }
    std::filesystem::rename(current->draft, whole);
    bytesSinceTrim_ += part.getSize();
    if (bytesSinceTrim_ >= kSpareBytes / 64) {  // It looks at every file, so not after each.
      bytesSinceTrim_ = 0;
      trim();
    }
  }
  inputs_.adoptUpload(keys::shippedFile(keys::input(user, view(part.getKey())), digest), whole);
  stampUpload(whole);
  if (part.getSecret()) {
    unlink(whole.c_str());
  }
  return part.getSize();
}

void Uploads::append(wire::UploadFile::Reader part, Partial& partial) const {
  if (part.getOffset() != partial.bytes || partial.bytes > part.getSize()) {
    return;
  }
  const auto bytes = view(part.getBytes()).substr(0, part.getSize() - partial.bytes);
  const uint64_t before = std::exchange(partial.bytes, partial.bytes + bytes.size());
  const bool flushes =
      partial.bytes == part.getSize() || partial.bytes / kFlushBytes != before / kFlushBytes;
  if (!writeAll(partial.file, bytes) || (flushes && fdatasync(partial.file) < 0)) {
    throw Error("not submitted: the manager cannot store a file in {}: {}", folder_.string(),
                errnoText());
  }
  partial.digest.add(bytes);
}

void Uploads::trim() const {
  std::multimap<std::filesystem::file_time_type, std::filesystem::directory_entry, std::greater<>>
      newestFirst;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, gone)) {
    if (!isDraft(entry.path())) {
      newestFirst.emplace(entry.last_write_time(), entry);
    }
  }
  const auto cutoff = std::filesystem::file_time_type::clock::now() - kSpareTime;
  uint64_t bytes = 0;
  for (const auto& [usedAt, entry] : newestFirst) {
    bytes += entry.file_size();
    if (usedAt < cutoff || bytes > kSpareBytes) {
      unlink(entry.path().c_str());
    }
  }
}

void Uploads::drop(const std::string& input) const {
  // A shipped file's name is KEY.USER.DIGEST.
  const size_t user = input.find('.') + 1;
  const size_t digest = input.rfind('.') + 1;
  const Path whole =
      folder_ / fmt::format("{}.{}", input.substr(digest), input.substr(user, digest - user - 1));
  std::error_code absent;
  if (std::filesystem::equivalent(whole, inputs_.uploadPathOf(input), absent) &&
      std::filesystem::hard_link_count(whole, absent) == 2) {
    unlink(whole.c_str());
  }
  inputs_.dropUpload(input);
}

void Uploads::dropUnlessHeld(const std::string& submission) const {
  for (const std::string& input : inputs_.uploadNames()) {
    if (belongsTo(input, submission) && !held_.contains(submission)) {
      drop(input);
    }
  }
}

void Uploads::dropAbandoned() {
  const auto earlier = std::exchange(abandoned_, {});
  for (const std::string& input : inputs_.uploadNames()) {
    if (std::ranges::any_of(held_, [&](const auto& held) { return belongsTo(input, held); })) {
      continue;
    }
    if (earlier.contains(input)) {
      drop(input);
    } else {
      abandoned_.insert(input);
    }
  }
}

void Uploads::forget(const Path& input) const {
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (std::filesystem::equivalent(entry, input)) {
      unlink(entry.path().c_str());
    }
  }
}

}  // namespace heddle
