#include "runtime/manager/uploads.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "runtime/auth/authority.hpp"

namespace heddle {
namespace {

// Trimming looks at every file, so it does not follow each upload.
constexpr uint64_t kBytesBetweenTrims = 256 * limits::kMib;
// Often, so that no one flush holds up the manager's connections or its commits.
constexpr uint64_t kFlushBytes = 8 * limits::kMib;
// A file of up to this size is first flushed with its submission, together with the others. A copy
// of it may thus have been cut off by a crash, so it is read through before it is used again.
constexpr uint64_t kSmallFileBytes = 256 * limits::kKib;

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

bool canBeReused(const Path& file, wire::UploadFile::Reader wanted) {
  return looksIntact(file, wanted.getSize()) &&
         (wanted.getSize() > kSmallFileBytes ||
          Digest().add(readFile(file, kSmallFileBytes)).hex() == view(wanted.getDigest()));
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

uint64_t Uploads::receive(const std::string& user, wire::UploadFile::Reader part,
                          std::unique_ptr<Partial>& partial) {
  const auto digest = view(part.getDigest());
  if (!keys::isSubmitKey(view(part.getKey())) || !keys::isDigest(digest) ||
      part.getSize() > limits::kShippedBytes) {
    throw Error("an upload needs a submission's key, a SHA-256 digest, and at most {}",
                bytesText(limits::kShippedBytes));
  }
  const Path whole = folder_ / fmt::format("{}.{}", digest, user);
  if (!canBeReused(whole, part)) {
    if (!partial || partial->target != whole) {
      makeFolder(folder_, kPrivateFolder);
      std::filesystem::remove_all(whole);
      partial = std::make_unique<Partial>(folder_ / randomHex(32));
      partial->target = whole;
    }
    auto current = std::move(partial);  // So that a failure leaves nothing.
    append(user, part, *current);
    if (current->bytes < part.getSize()) {
      partial = std::move(current);
      return partial->bytes;
    }
    if (current->digest.hex() != digest) {
      throw Error("not submitted: a file changed while it was being uploaded; try again");
    }
    std::filesystem::rename(current->draft, whole);
    bytesSinceTrim_ += part.getSize();
  } else if (std::filesystem::hard_link_count(whole) == 1) {
    // A spare copy comes back into use. Making room may delete it, and then it is sent again.
    space_.require(user, part.getSize());
    if (!looksIntact(whole, part.getSize())) {
      return 0;
    }
    space_.add(user, part.getSize());
  }
  inputs_.adoptUpload(keys::shippedFile(keys::input(user, view(part.getKey())), digest), whole);
  stampUpload(whole);
  if (part.getSecret()) {
    unlink(whole.c_str());
  }
  if (bytesSinceTrim_ >= kBytesBetweenTrims) {
    bytesSinceTrim_ = 0;
    trim();
  }
  return part.getSize();
}

void Uploads::receiveLines(const std::string& user, const std::string& submission,
                           wire::Upload::Reader part) {
  try {
    space_.require(user, part.getBytes().size());
  } catch (const Error&) {
    inputs_.dropUpload(submission);
    throw;
  }
  inputs_.upload(submission, part.getOffset(), view(part.getBytes()));
  space_.add(user, part.getBytes().size());
}

void Uploads::append(const std::string& user, wire::UploadFile::Reader part, Partial& partial) {
  if (part.getOffset() != partial.bytes || partial.bytes > part.getSize()) {
    return;
  }
  const Fd file = openFile(partial.draft, O_WRONLY | O_APPEND | (partial.bytes == 0 ? O_CREAT : 0));
  space_.addDraft(partial.draft, user);  // Only now, since a count forgets one that has no file.
  // For all that is still to come, so that a file which cannot fit is refused at its start.
  space_.require(user, part.getSize() - partial.bytes);
  const auto bytes = view(part.getBytes()).substr(0, part.getSize() - partial.bytes);
  const uint64_t before = std::exchange(partial.bytes, partial.bytes + bytes.size());
  const bool flushes = (partial.bytes == part.getSize() && partial.bytes > kSmallFileBytes) ||
                       partial.bytes / kFlushBytes != before / kFlushBytes;
  if (!writeAll(file, bytes) || (flushes && fdatasync(file) < 0)) {
    throw Error("not submitted: the manager cannot store a file in {}: {}", folder_.string(),
                errnoText());
  }
  space_.add(user, bytes.size());
  partial.digest.add(bytes);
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
