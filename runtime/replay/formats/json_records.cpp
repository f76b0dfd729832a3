#include "runtime/replay/formats/json_records.hpp"

#include <cmath>
#include <istream>

#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"

namespace heddle::replay {
namespace {

// Both the parser's input and its listener, so that it knows where each thing was read.
class RecordReader final : public nlohmann::json::json_sax_t, private std::streambuf {
public:
  RecordReader(const Record::Source& source, std::string_view listKey,
               const std::function<void(Record&)>& use)
      : source_(source), listKey_(listKey), use_(use) {
    char* start = const_cast<char*>(source.text.data());
    setg(start, start, start + source.text.size());
  }

  void run() {
    std::istream input(this);
    while (nlohmann::json::sax_parse(input, this, nlohmann::json::input_format_t::json,
                                     /*strict=*/false, /*ignore_comments=*/true)) {
    }
  }

  bool null() override { return true; }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return add(text); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return true; }

  bool key(string_t& key) override {
    key_ = key;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (depth_ == kOutside) {
      record_.emplace(source_, offset());
    } else if (depth_ == kInList) {
      record_->list.emplace_back(source_, offset());
    } else {
      return startSkipping();
    }
    ++depth_;
    return true;
  }

  bool end_object() override {
    if (skipping_ > 0) {
      --skipping_;
    } else if (--depth_ == kOutside) {
      use_(*record_);
    }
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (depth_ == kOutside) {
      if (std::exchange(allInOneList_, true)) {
        refuseShape();
      }
    } else if (depth_ == kInRecord && skipping_ == 0 && key_ == listKey_) {
      add("", /*isPlain=*/false);
      record_->hasList = true;
      record_->list.clear();
      ++depth_;
    } else {
      return startSkipping();
    }
    return true;
  }

  bool end_array() override {
    if (skipping_ > 0) {
      --skipping_;
    } else if (depth_ == kOutside) {
      allInOneList_ = false;
    } else {
      depth_ = kInRecord;
    }
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view what = error.what();
    if (depth_ == kOutside && !allInOneList_ && what.find("unexpected end of input") != what.npos) {
      return false;
    }
    // The parser counts lines from where its record began.
    what.remove_prefix(what.find(": ") == what.npos ? 0 : what.find(": ") + 2);
    fail("not valid JSON: " + clipped(what));
  }

private:
  static constexpr int kOutside = 0;
  static constexpr int kInRecord = 1;
  static constexpr int kInList = 2;

  // Of the last byte that was read.
  [[nodiscard]] size_t offset() const { return std::max<ptrdiff_t>(1, gptr() - eback()) - 1; }

  bool startSkipping() {
    add("", /*isPlain=*/false);
    ++skipping_;
    return true;
  }

  bool add(std::string value, bool isPlain = true) {
    if (skipping_ > 0) {
      return true;
    }
    if (depth_ == kOutside || depth_ == kInList) {
      refuseShape();
    }
    Record& record = depth_ == kInRecord ? *record_ : record_->list.back();
    record.fields.push_back({key_, std::move(value), offset(), isPlain});
    return true;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    Record(source_, offset()).fail(problem);
  }

  [[noreturn]] void refuseShape() const {
    fail(fmt::format(R"(an SLS file has objects, each with a list of objects under "{}")",
                     listKey_));
  }

  const Record::Source& source_;
  std::string_view listKey_;
  const std::function<void(Record&)>& use_;
  std::optional<Record> record_;
  std::string key_;
  int depth_ = kOutside;
  size_t skipping_ = 0;  // How many lists and objects are open below that.
  bool allInOneList_ = false;
};

}  // namespace

// The last of that key, as in Hadoop. Any before it stay untaken.
const Record::Field* Record::take(std::string_view key) {
  const auto last = std::ranges::find(fields.rbegin(), fields.rend(), key, &Field::key);
  if (last == fields.rend()) {
    return nullptr;
  }
  last->taken = true;
  return &*last;
}

const Record::Field* Record::takePlain(std::string_view key) {
  const Field* field = take(key);
  if (field != nullptr && !field->isPlain) {
    failAt(field->offset, fmt::format("{}: give one number or text here", key));
  }
  return field;
}

bool Record::takeList(std::string_view key) {
  const Field* field = take(key);
  return field != nullptr && !field->isPlain && hasList;
}

bool Record::has(std::string_view key) const {
  return std::ranges::find(fields, key, &Field::key) != fields.end();
}

std::optional<std::string> Record::text(std::string_view key) {
  const Field* field = takePlain(key);
  return field == nullptr ? std::nullopt : std::optional(field->value);
}

std::optional<int64_t> Record::number(std::string_view key, int64_t least, int64_t most) {
  const Field* field = takePlain(key);
  if (field == nullptr) {
    return std::nullopt;
  }
  double value = 0;  // Some tools write 6 as 6.0.
  if (!absl::SimpleAtod(field->value, &value) || value != std::floor(value) ||
      value < static_cast<double>(least) || value > static_cast<double>(most)) {
    failAt(field->offset, fmt::format("{}: '{:.40}' is not a whole number from {} to {}", key,
                                      field->value, least, most));
  }
  return static_cast<int64_t>(value);
}

void Record::failAt(size_t offset, std::string_view problem) const {
  throw Error("{}:{}: {}", source_->file,
              1 + std::ranges::count(source_->text.substr(0, offset), '\n'), problem);
}

void forEachRecord(std::string_view text, const std::string& file, std::string_view listKey,
                   const std::function<void(Record&)>& use) {
  const Record::Source source{text, file};
  RecordReader(source, listKey, use).run();
}

}  // namespace heddle::replay
