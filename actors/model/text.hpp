#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <capnp/schema.h>

namespace heddle {

// Escapes control characters and bytes that are not UTF-8, so that a user's text cannot steer a
// terminal or forge a line in a log.
std::string printable(std::string_view text);

// Cuts text to the length allowed for diagnostics.
std::string clipped(std::string_view text);

// "1 task", "2 tasks".
std::string counted(uint64_t count, std::string_view noun);

// "; the choices are a, b".
std::string choices(const std::vector<std::string_view>& known);

// The fewest letters to add, drop or change to make one word the other, whatever their case.
size_t editDistance(std::string_view typed, std::string_view known);

// Whether so few edits lie between them that `typed` may be a slip for `known`.
bool isNearMiss(std::string_view typed, std::string_view known);

// The known word nearest to a mistyped one, as "; did you mean 'x'?", or else a list of the
// choices.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& known);

// Whether a node, rack, label or resource may have this name. Node names become file names.
bool isPlainName(std::string_view name);

// In lower case: "hdfs" for "HDFS:/a". Empty if the text is no URL.
std::string schemeOf(std::string_view url);

// These two are for "host:port", and the first for "scheme://host:port" as well.
std::string_view hostOf(std::string_view address);
bool isLoopback(std::string_view address);

// Where the last so many lines of a text begin.
size_t startOfLastLines(std::string_view text, size_t lines);

// To about three digits, for a measurement: "512 KiB", "1.25 GiB".
std::string bytesText(uint64_t bytes);

// "500ms", "1.5s", "1h30m".
std::string durationText(std::chrono::milliseconds duration);

std::string snakeCase(std::string_view camelCase);
std::string enumerantName(capnp::EnumSchema schema, uint16_t value);

// The schema's name for a value, in snake case.
template <class Enum>
std::string nameOf(Enum value) {
  return enumerantName(capnp::Schema::from<Enum>(), static_cast<uint16_t>(value));
}

}  // namespace heddle
