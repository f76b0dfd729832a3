#include "runtime/store/inputs.hpp"

#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "runtime/store/input_check.hpp"

namespace heddle {

namespace fs = std::filesystem;

namespace {

// The longest line that any version has stored. Today's leave room for a zero byte and a number.
constexpr size_t kStoredLineBytes = 128 * limits::kKib - 1;
static_assert(limits::kLineBytes + 11 <= kStoredLineBytes);
constexpr uint32_t kLinesPerBookmark = 4096;

std::vector<std::string> namesIn(const Path& folder) {
  std::vector<std::string> names;
  for (const auto& entry :
       fs::exists(folder) ? fs::directory_iterator(folder) : fs::directory_iterator()) {
    names.push_back(entry.path().filename());
  }
  return names;
}

// From `offset` to the end of its block.
std::string readChecked(int file, const Checksums& checksums, uint64_t offset) {
  const uint64_t index = offset / kInputBlockBytes;
  std::string block = readAt(file, index * kInputBlockBytes, kInputBlockBytes);
  if (!isSoundBlock(checksums, index, block)) {
    throw Error("its input has been damaged on the manager's disk; submit it again");
  }
  block.erase(0, offset % kInputBlockBytes);
  return block;
}

}  // namespace

void forEachPage(int file, const std::function<void(std::string_view)>& use) {
  std::string page;
  uint64_t offset = 0;
  do {
    page = readAt(file, offset, limits::kPageBytes);
    offset += page.size();
    use(page);
  } while (page.size() == limits::kPageBytes);
}

Inputs::Inputs(const Path& folder)
    : uploads_(folder / "uploads"), kept_(folder / "inputs"), checksums_(folder / "checksums") {
  if (!fs::exists(kept_)) {  // Otherwise one who only reads would come to own a missing folder.
    makeFolder(uploads_, kPrivateFolder);
    makeFolder(kept_, kPrivateFolder);
  }
}

void Inputs::upload(const std::string& name, uint64_t offset, std::string_view bytes) const {
  if (offset > limits::kInputBytes || offset + bytes.size() > limits::kInputBytes) {
    throw Error("the input is larger than {} MiB; split it", limits::kInputBytes / limits::kMib);
  }
  makeFolder(uploads_, kPrivateFolder);
  const Fd file = openFile(uploads_ / name, O_WRONLY | O_CREAT);
  if (lseek(file, 0, SEEK_END) < static_cast<off_t>(offset)) {
    throw Error("the manager lost the start of the input; submit it again");
  }
  if (lseek(file, static_cast<off_t>(offset), SEEK_SET) < 0 || !writeAll(file, bytes)) {
    const std::string cause = errnoText();
    dropUpload(name);
    throw Error("not submitted: the manager cannot store the input in {}: {}", uploads_.string(),
                cause);
  }
}

void Inputs::adoptUpload(const std::string& name, const Path& file) const {
  fs::last_write_time(file, fs::file_time_type::clock::now());
  makeFolder(uploads_, kPrivateFolder);
  if (link(file.c_str(), (uploads_ / name).c_str()) < 0 && errno != EEXIST) {
    throwSystemError("store a file in " + uploads_.string());
  }
}

std::vector<std::string> Inputs::uploadNames() const {
  return namesIn(uploads_);
}

void Inputs::keep(const std::vector<std::string>& names) const {
  if (names.empty()) {
    return;
  }
  makeFolder(kept_, kPrivateFolder);
  std::vector<std::string> linked;
  for (const std::string& name : names) {
    if (link((uploads_ / name).c_str(), pathOf(name).c_str()) == 0 || errno == EEXIST) {
      linked.push_back(name);
      // All are on their way to the disk before any is awaited, so that they share one wait.
      sync_file_range(openFile(pathOf(name), O_RDONLY), 0, 0, SYNC_FILE_RANGE_WRITE);
    } else if (errno != ENOENT) {  // That fails only its own application, when it reads the input.
      throwSystemError("store an input in " + kept_.string());
    }
  }
  for (const std::string& name : linked) {
    syncPath(pathOf(name));
  }
  syncPath(kept_);
  for (const std::string& name : linked) {
    if (!isShippedFile(name) && !checksums(name)) {
      std::string lines;
      forEachPage(openFile(pathOf(name), O_RDONLY),
                  [&](std::string_view page) { lines += checksumsOf(page); });
      setChecksums(name, lines);
    }
  }
}

Checksums Inputs::checksums(const std::string& name) const {
  const Path path = checksums_ / name;
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 && errno != ENOENT) {
    throwSystemError("open " + path.string());
  }
  return file.get() < 0 ? Checksums() : readAt(file, 0, limits::kInputBytes);
}

void Inputs::setChecksums(const std::string& name, const Checksums& checksums) const {
  if (!checksums) {
    unlink((checksums_ / name).c_str());
    return;
  }
  makeFolder(checksums_, kPrivateFolder);
  replaceFile(checksums_ / name, *checksums);
  syncPath(checksums_);
}

void Inputs::dropUpload(const std::string& name) const {
  unlink((uploads_ / name).c_str());
}

void Inputs::erase(const std::string& name) {
  setChecksums(name, std::nullopt);
  unlink(pathOf(name).c_str());
  bookmarks_.erase(name);
}

Inputs::Bookmark Inputs::bookmarkFor(const std::string& name, uint32_t line) {
  const auto& marks = bookmarks_[name];
  for (auto mark = marks.upper_bound(line / kLinesPerBookmark); mark != marks.begin();) {
    --mark;
    if (mark->second.line <= line) {
      return mark->second;
    }
  }
  return {};
}

std::vector<std::string> Inputs::names() const {
  return namesIn(kept_);
}

std::vector<std::string> Inputs::readLines(const std::string& name, uint32_t from, uint32_t limit) {
  const Fd file(open(pathOf(name).c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) {
    throw Error("cannot open its input: {}", errnoText());
  }
  const Checksums stored = checksums(name);
  Bookmark mark = bookmarkFor(name, from);
  std::vector<std::string> lines;
  std::string buffer;
  std::string_view unread;  // The end of the buffer, from the bookmark on.
  for (size_t bytes = 0; lines.size() < limit && bytes < limits::kPageBytes;) {
    if (const size_t length = unread.find('\n'); length <= kStoredLineBytes) {
      if (mark.line++ >= from) {
        bytes += lines.emplace_back(unread.substr(0, length)).size();
      }
      mark.offset += length + 1;
      unread.remove_prefix(length + 1);
      if (mark.line % kLinesPerBookmark == 0) {  // A later read may begin before this one ends.
        bookmarks_[name].try_emplace(mark.line / kLinesPerBookmark, mark);
      }
      continue;
    }
    const std::string more = readChecked(file, stored, mark.offset + unread.size());
    // Every line was stored with its end, so one that lacks it has been cut short.
    if (more.empty() || unread.size() > kStoredLineBytes) {
      break;
    }
    buffer = std::string(unread) + more;
    unread = buffer;
  }
  bookmarks_[name][mark.line / kLinesPerBookmark] = mark;
  return lines;
}

}  // namespace heddle
