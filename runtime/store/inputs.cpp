#include "runtime/store/inputs.hpp"

#include <fstream>

#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle {

namespace fs = std::filesystem;

namespace {

std::vector<std::string> namesIn(const Path& folder) {
  std::vector<std::string> names;
  for (const auto& entry :
       fs::exists(folder) ? fs::directory_iterator(folder) : fs::directory_iterator()) {
    names.push_back(entry.path().filename());
  }
  return names;
}

}  // namespace

Inputs::Inputs(const Path& folder) : uploads_(folder / "uploads"), kept_(folder / "inputs") {
  makeFolder(uploads_, kPrivateFolder);
  makeFolder(kept_, kPrivateFolder);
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

void Inputs::keep(const std::string& name) const {
  makeFolder(kept_, kPrivateFolder);
  // A missing upload fails its own application, when that reads it, and not everyone's commit.
  if (link((uploads_ / name).c_str(), pathOf(name).c_str()) < 0 && errno != EEXIST) {
    if (errno == ENOENT) {
      return;
    }
    throwSystemError("store an input in " + kept_.string());
  }
  syncPath(pathOf(name));
  syncPath(kept_);
}

void Inputs::dropUpload(const std::string& name) const {
  unlink((uploads_ / name).c_str());
}

void Inputs::erase(const std::string& name) {
  unlink(pathOf(name).c_str());
  bookmarks_.erase(name);
}

std::vector<std::string> Inputs::names() const {
  return namesIn(kept_);
}

std::vector<std::string> Inputs::readLines(const std::string& name, uint32_t from, uint32_t limit) {
  std::ifstream file(pathOf(name), std::ios::binary);
  if (!file) {
    throw Error("cannot open its input: {}", errnoText());
  }
  Bookmark& mark = bookmarks_[name];
  if (mark.line > from) {
    mark = {};
  }
  file.seekg(mark.offset);
  std::vector<std::string> lines;
  std::string buffer(limits::kLineBytes + 1, '\0');
  // Every line was stored with its end, so one that lacks it has been cut short.
  for (size_t bytes = 0; lines.size() < limit && bytes < limits::kPageBytes &&
                         file.getline(buffer.data(), std::ssize(buffer)).good();) {
    mark.offset += file.gcount();
    if (mark.line++ >= from) {
      bytes += lines.emplace_back(buffer.c_str()).size();
    }
  }
  return lines;
}

}  // namespace heddle
