#include "apps/demandspike/plan/template.hpp"

#include <charconv>

#include "apps/demandspike/plan/parsing.hpp"

namespace demandspike {
namespace {

constexpr size_t kUsualRandomLength = 16;
constexpr size_t kLongestRandom = 4096;
constexpr size_t kLongestCounter = 20;

struct Braces {
  size_t begin;
  size_t end;
  std::string_view name;
};

// The next {{word}} at or after `from`.
std::optional<Braces> findBraces(std::string_view text, size_t from) {
  constexpr std::string_view kInName =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_: ";
  for (size_t at = from; (at = text.find("{{", at)) != std::string_view::npos; ++at) {
    const size_t stop = std::min(text.size(), text.find_first_not_of(kInName, at + 2));
    if (stop > at + 2 && text.substr(stop).starts_with("}}")) {
      return Braces{at, stop + 2, trimmed(text.substr(at + 2, stop - at - 2))};
    }
  }
  return std::nullopt;
}

// Zero for the counter, and nothing for what is no placeholder.
std::optional<size_t> randomLengthOf(std::string_view name) {
  constexpr std::string_view kSized = "random:";
  if (!name.starts_with(kSized)) {
    return name == "counter"  ? std::optional<size_t>(0)
           : name == "random" ? std::optional(kUsualRandomLength)
                              : std::nullopt;
  }
  size_t length = 0;
  const bool whole =
      std::from_chars(name.begin() + kSized.size(), name.end(), length).ptr == name.end();
  return whole && length > 0 && length <= kLongestRandom ? std::optional(length) : std::nullopt;
}

}  // namespace

void appendRandom(std::string& out, size_t length, Random& random) {
  constexpr std::string_view kAlphabet =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  constexpr size_t kLettersPerDraw = 8;
  uint64_t bits = 0;
  for (size_t index = 0; index < length; ++index, bits /= kAlphabet.size()) {
    bits = index % kLettersPerDraw == 0 ? random() : bits;
    out += kAlphabet[bits % kAlphabet.size()];
  }
}

Template::Template(std::string_view text) {
  size_t taken = 0;
  for (auto found = findBraces(text, 0); found; found = findBraces(text, found->end)) {
    if (const auto length = randomLengthOf(found->name)) {
      pieces_.push_back({std::string(text.substr(taken, found->begin - taken)), *length});
      taken = found->end;
    }
  }
  tail_ = text.substr(taken);
}

void Template::check(std::string_view text) {
  for (auto found = findBraces(text, 0); found; found = findBraces(text, found->end)) {
    if (!randomLengthOf(found->name)) {
      throw Error(
          "there is no placeholder '{}'; use {{{{counter}}}}, {{{{random}}}} or "
          "{{{{random:N}}}} with N up to {}",
          found->name, kLongestRandom);
    }
  }
}

size_t Template::longest() const {
  size_t length = tail_.size();
  for (const auto& [before, randomLength] : pieces_) {
    length += before.size() + (randomLength > 0 ? randomLength : kLongestCounter);
  }
  return length;
}

void Template::appendTo(std::string& out, uint64_t counter, Random& random) const {
  for (const auto& [before, randomLength] : pieces_) {
    out += before;
    if (randomLength > 0) {
      appendRandom(out, randomLength, random);
    } else {
      out += fmt::format_int(counter).c_str();
    }
  }
  out += tail_;
}

}  // namespace demandspike
