#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "runtime/os/files.hpp"

namespace heddle {

// Batches' lines and shipped files. One is uploaded, kept by the commit that accepts its
// submission, and erased when that finishes.
class Inputs {
public:
  explicit Inputs(const Path& folder);

  void upload(const std::string& name, uint64_t offset, std::string_view bytes) const;
  // Takes a whole file, which must be on disk already, as an upload.
  void adoptUpload(const std::string& name, const Path& file) const;
  [[nodiscard]] std::vector<std::string> uploadNames() const;

  // Before and after the commit. The upload stays in between, so a failed submit can be repeated.
  void keep(const std::vector<std::string>& names) const;
  void dropUpload(const std::string& name) const;
  [[nodiscard]] Path uploadPathOf(const std::string& name) const { return uploads_ / name; }

  void erase(const std::string& name);
  [[nodiscard]] std::vector<std::string> names() const;
  // Throws Error if what it reads has changed since it was kept.
  std::vector<std::string> readLines(const std::string& name, uint32_t from, uint32_t limit);

  [[nodiscard]] Path pathOf(const std::string& name) const { return kept_ / name; }

  // Of a batch's lines. See input_check.hpp.
  [[nodiscard]] std::optional<std::string> checksums(const std::string& name) const;
  void setChecksums(const std::string& name, const std::optional<std::string>& checksums) const;

private:
  struct Bookmark {
    uint32_t line = 0;
    uint64_t offset = 0;
  };

  // The nearest that is not past this line.
  Bookmark bookmarkFor(const std::string& name, uint32_t line);

  Path uploads_;
  Path kept_;
  Path checksums_;
  // For each input, where reads have ended or passed: one place for each stretch of lines. A
  // batch's master and those who list its tasks each go on from their own.
  std::map<std::string, std::map<uint32_t, Bookmark>> bookmarks_;
};

// The last page is short, and may be empty.
void forEachPage(int file, const std::function<void(std::string_view)>& use);

}  // namespace heddle
