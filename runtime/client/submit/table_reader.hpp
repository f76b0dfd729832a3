#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// Reads CSV or TSV as spreadsheets save it. Whatever is wrong is thrown as an Error, with its line.
class TableReader {
public:
  struct Row {
    std::vector<std::string> values{};
    uint32_t line = 0;  // On which it begins.
  };

  // Reads the header. `text` must outlive the reader.
  TableReader(std::string_view text, std::string name);
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;

  // The last one has a name.
  [[nodiscard]] const Row& header() const { return header_; }
  // The next row that is not empty, with one value for each column. False at the end.
  bool next(Row& row);

private:
  void chooseSeparator();
  bool rowsAgreeWithHeader();
  void readHeader();
  bool readRow(Row& row);
  bool readFilledRow(Row& row);

  std::string name_;
  std::string converted_;  // From UTF-16.
  std::string_view unread_;
  uint32_t linesRead_ = 0;
  char separator_ = ',';
  Row header_;
};

// Removes the first line from `text`, and returns it without its end or a byte order mark.
std::string_view takeInputLine(std::string_view& text);

}  // namespace heddle
