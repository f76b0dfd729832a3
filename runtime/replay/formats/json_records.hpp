#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

// Hadoop's simulator takes JSON objects one after another. Each holds plain values, and a list of
// such objects. Of any other list or object only the key is kept.
namespace heddle::replay {

// Every complaint names the file and the line.
class Record {
public:
  struct Source {
    std::string_view text;
    std::string file;
  };

  struct Field {
    std::string key;
    std::string value;
    size_t offset = 0;
    bool isPlain = true;
    bool taken = false;
  };

  Record(const Source& source, size_t offset) : source_(&source), offset_(offset) {}

  std::optional<std::string> text(std::string_view key);
  std::optional<int64_t> number(std::string_view key, int64_t least, int64_t most);

  // For a key that is known, but whose value does not matter.
  void ignore(std::string_view key) { take(key); }

  // Whether the key holds `list`.
  bool takeList(std::string_view key);
  [[nodiscard]] bool has(std::string_view key) const;

  [[noreturn]] void fail(std::string_view problem) const { failAt(offset_, problem); }
  [[noreturn]] void failAt(size_t offset, std::string_view problem) const;

  std::vector<Field> fields;
  bool hasList = false;
  std::vector<Record> list;

private:
  const Field* take(std::string_view key);
  const Field* takePlain(std::string_view key);

  const Source* source_;
  size_t offset_;
};

// Holds one record at a time, whose `list` is what stood under `listKey`.
void forEachRecord(std::string_view text, const std::string& file, std::string_view listKey,
                   const std::function<void(Record&)>& use);

}  // namespace heddle::replay
