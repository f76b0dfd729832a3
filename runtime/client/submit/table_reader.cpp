#include "runtime/client/submit/table_reader.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <csv.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <kj/encoding.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/commands/rows.hpp"

namespace heddle {
namespace {

// Far more than a task can be given, so that only a quote that is never closed gets here.
constexpr size_t kLongestRawRow = limits::kMib;

// libcsv, for one row.
class CsvRowParser {
public:
  CsvRowParser(char separator, std::vector<std::string>& values) : values_(values) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
    csv_set_space_func(&parser_, [](unsigned char letter) { return letter == ' ' ? 1 : 0; });
  }
  CsvRowParser(const CsvRowParser&) = delete;
  CsvRowParser& operator=(const CsvRowParser&) = delete;
  ~CsvRowParser() { csv_free(&parser_); }

  // False if a quote is out of place.
  bool add(std::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), onValue, onEnd, this) == text.size();
  }
  [[nodiscard]] bool ended() const { return ended_; }

private:
  static void onValue(void* bytes, size_t size, void* self) {
    static_cast<CsvRowParser*>(self)->values_.emplace_back(
        std::string_view(static_cast<const char*>(bytes), size));
  }
  static void onEnd(int /*letter*/, void* self) { static_cast<CsvRowParser*>(self)->ended_ = true; }

  csv_parser parser_{};
  std::vector<std::string>& values_;
  bool ended_ = false;
};

bool isBlankCell(const std::string& value) {
  return value.find_first_not_of(" \t\r\n") == std::string::npos;
}

// Up to the last one that holds something.
size_t filledWidth(const std::vector<std::string>& values) {
  return std::find_if_not(values.rbegin(), values.rend(), isBlankCell).base() - values.begin();
}

// `text` begins with a byte order mark.
std::string fromUtf16(std::string_view text, const std::string& name) {
  const size_t high = text.front() == '\xfe' ? 0 : 1;
  std::u16string units;
  units.reserve(text.size() / 2);
  for (size_t at = 2; at + 1 < text.size(); at += 2) {
    units.push_back(static_cast<char16_t>((static_cast<uint8_t>(text[at + high]) * 256) +
                                          static_cast<uint8_t>(text[at + 1 - high])));
  }
  const auto decoded = kj::decodeUtf16(kj::arrayPtr(units.c_str(), units.size()));
  if (decoded.hadErrors || text.size() % 2 != 0) {
    throw Error("{} is damaged UTF-16; save it as CSV in UTF-8", name);
  }
  return {decoded.begin(), decoded.size()};
}

}  // namespace

std::string_view takeInputLine(std::string_view& text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) {  // On any line, since files get joined.
    text.remove_prefix(kByteOrderMark.size());
  }
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(std::min<size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
  return line;
}

TableReader::TableReader(std::string_view text, std::string name)
    : name_(std::move(name)), unread_(text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    converted_ = fromUtf16(text, name_);
    unread_ = converted_;
  }
  if (unread_.find('\0') != std::string_view::npos) {
    throw Error("{} holds NUL bytes, as a spreadsheet's own format does; save it as CSV in UTF-8",
                name_);
  }
  chooseSeparator();
  readHeader();
}

void TableReader::chooseSeparator() {
  std::string_view rest = unread_;
  std::string first(takeInputLine(rest));
  std::erase(first, '"');
  if (first.size() > 4 && absl::StartsWithIgnoreCase(first, "sep=") &&
      first.find_first_not_of(first[4], 4) == std::string::npos) {
    separator_ = first[4];
    unread_ = rest;
    linesRead_ = 1;
    return;
  }
  // Those that the header holds outside quotes.
  std::map<char, size_t> counts;
  bool quoted = false;
  bool begun = false;
  for (const char letter : unread_.substr(0, kLongestRawRow)) {
    if (!quoted && begun && (letter == '\n' || letter == '\r')) {
      break;
    }
    quoted ^= letter == '"';
    begun |= absl::ascii_isgraph(letter);
    counts[letter] += quoted ? 0 : 1;
  }
  char commonest = absl::EndsWithIgnoreCase(name_, ".tsv") ? '\t' : ',';
  for (const char candidate : {'\t', ';', ','}) {
    separator_ = candidate;
    if (counts[candidate] > 0 && rowsAgreeWithHeader()) {
      return;
    }
    commonest = counts[candidate] > counts[commonest] ? candidate : commonest;
  }
  separator_ = commonest;
}

// Whether the separator gives the first few rows as many values as the header.
bool TableReader::rowsAgreeWithHeader() {
  constexpr int kRowsTried = 20;
  const std::string_view start = unread_;
  bool agree = false;
  try {
    readHeader();
    Row row;
    for (int tried = 0; tried < kRowsTried && next(row); ++tried) {
    }
    agree = true;
  } catch (const Error&) {
    agree = false;  // If no separator does better, the real reading reports it.
  }
  unread_ = start;
  linesRead_ = 0;
  return agree;
}

void TableReader::readHeader() {
  if (!readFilledRow(header_)) {
    throw Error("{} is empty; it needs a header that names its columns, and rows", name_);
  }
  header_.values.resize(filledWidth(header_.values));
  if (header_.values.size() > limits::kColumns) {
    throw Error("{}:{}: there are more than {} columns; remove some", name_, header_.line,
                limits::kColumns);
  }
  std::map<std::string, std::string> seen;
  for (std::string& column : header_.values) {
    std::ranges::replace_if(column, [](char letter) { return absl::ascii_isspace(letter); }, ' ');
    absl::RemoveExtraAsciiWhitespace(&column);
    if (column.size() > limits::kNameBytes) {
      throw Error("{}:{}: a column's name is longer than {} bytes; shorten it", name_, header_.line,
                  limits::kNameBytes);
    }
    const std::string variable = variableOfColumn(column);
    const auto [earlier, isNew] = seen.emplace(variable.empty() ? column : variable, column);
    if (!isNew && !column.empty()) {
      throw Error("{}:{}: the column '{}' repeats '{}'; rename one", name_, header_.line, column,
                  earlier->second);
    }
  }
}

bool TableReader::next(Row& row) {
  const size_t width = header_.values.size();
  while (readFilledRow(row)) {
    if (const size_t filled = filledWidth(row.values);
        row.values.size() < width || filled > width) {
      throw Error("{}:{}: the row has {}, but the header has {}; {}", name_, row.line,
                  counted(filled > width ? filled : row.values.size(), "value"),
                  counted(width, "column"),
                  filled > width ? "name each column, and quote a value that holds the separator"
                                 : "add a separator for each one that is empty");
    }
    row.values.resize(width);
    if (width == 1 || row.values != header_.values) {  // Joined files repeat their header.
      return true;
    }
  }
  return false;
}

bool TableReader::readFilledRow(Row& row) {
  while (readRow(row)) {
    if (filledWidth(row.values) > 0) {
      return true;
    }
  }
  return false;
}

// The parser is given a line at a time, so that lines can be counted and all end in the same way.
bool TableReader::readRow(Row& row) {
  if (unread_.empty()) {
    return false;
  }
  row.values.clear();
  row.line = linesRead_ + 1;
  CsvRowParser parser(separator_, row.values);
  for (size_t bytes = 0; !parser.ended();) {
    if (unread_.empty()) {
      throw Error("{}:{}: a quote in this row is never closed; close it, or remove it", name_,
                  row.line);
    }
    const std::string_view line = takeInputLine(unread_);
    ++linesRead_;
    bytes += line.size() + 1;
    if (bytes > kLongestRawRow) {
      throw Error("{}:{}: the row is longer than a task can be given; is a quote never closed?",
                  name_, row.line);
    }
    if (!parser.add(line) || !parser.add("\n")) {
      throw Error(
          "{}:{}: a quote is out of place; put the whole value in quotes, and double those in it",
          name_, row.line);
    }
  }
  return true;
}

}  // namespace heddle
