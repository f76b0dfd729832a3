#include "runtime/store/sqlite/blocks/delta.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "actors/model/error.hpp"

namespace heddle::blocks {
namespace {

static_assert(std::endian::native == std::endian::little, "words are edited as numbers");

constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kLongestText = size_t{1} << 30;

// A step below kZeroStep is 8 * kept + changed: so many words are the base's, and so many follow
// as a mask and the bytes that it names. A step above it moves the place in the base.
constexpr size_t kMostKept = 15;
constexpr size_t kMostChanged = 7;
constexpr uint8_t kZeroStep = 128;
constexpr uint8_t kStayStep = 192;
constexpr size_t kFurthestMove = 16;

size_t wordsIn(size_t bytes) {
  return (bytes + kWordBytes - 1) / kWordBytes;
}

[[noreturn]] void throwMalformed() {
  throw Error("malformed delta");
}

uint8_t takeByte(std::string_view& bytes) {
  if (bytes.empty()) {
    throwMalformed();
  }
  const auto byte = static_cast<uint8_t>(bytes.front());
  bytes.remove_prefix(1);
  return byte;
}

// Writes steps to memory that is known to be large enough.
class StepWriter {
public:
  explicit StepWriter(uint8_t* out) : out_(out) {}

  void keep() { ++kept_; }

  void change(uint64_t from, uint64_t to) {
    if (kept_ > 0 || open_ == nullptr || (*open_ & kMostChanged) == kMostChanged) {
      openStep();
    }
    ++*open_;
    uint8_t* mask = out_++;
    unsigned changed = 0;
    for (uint64_t difference = from ^ to; difference != 0;) {
      const unsigned shift = std::countr_zero(difference) & ~7U;
      changed |= 1U << (shift / 8);
      *out_++ = static_cast<uint8_t>(to >> shift);
      difference &= ~(uint64_t{0xff} << shift);
    }
    *mask = changed;
  }

  void other(uint8_t step) {
    if (kept_ > 0) {
      openStep();
    }
    open_ = nullptr;
    *out_++ = step;
  }

  // The words that are kept at the end need no step.
  [[nodiscard]] const uint8_t* end() const { return out_; }

private:
  void openStep() {
    for (; kept_ > kMostKept; kept_ -= kMostKept) {
      *out_++ = 8 * kMostKept;
    }
    open_ = out_++;
    *open_ = 8 * kept_;
    kept_ = 0;
  }

  uint8_t* out_;
  uint8_t* open_ = nullptr;
  size_t kept_ = 0;
};

// Where near `place` the base has these two words, as it does after a text of another length.
// It is `place` itself if nowhere.
size_t placeOfPair(std::string_view base, size_t place, uint64_t first, uint64_t second) {
  const size_t end = std::min(place + kFurthestMove, wordsIn(base.size()));
  for (size_t other = place - std::min(place, kFurthestMove); other < end; ++other) {
    if (wordAt(base, other) == first && wordAt(base, other + 1) == second) {
      return other;
    }
  }
  return place;
}

// Fills a text, which has room for whole words, from the steps of a delta.
class StepReader {
public:
  StepReader(std::string_view base, std::string& text) : base_(base), text_(text) {}

  void read(std::string_view steps) {
    while (!steps.empty()) {
      const uint8_t step = takeByte(steps);
      if (step < kZeroStep) {
        keep(step / 8);
        for (int changed = step % 8; changed > 0; --changed) {
          add(changedWord(steps));
        }
      } else if (step == kZeroStep) {
        add(0);
      } else {
        place_ += step - kStayStep;
      }
    }
    keep((text_.size() - filled_) / kWordBytes);
  }

private:
  uint64_t changedWord(std::string_view& steps) const {
    uint64_t word = wordAt(base_, place_);
    for (unsigned mask = takeByte(steps); mask != 0; mask &= mask - 1) {
      const int shift = 8 * std::countr_zero(mask);
      word = (word & ~(uint64_t{0xff} << shift)) | uint64_t{takeByte(steps)} << shift;
    }
    return word;
  }

  void keep(size_t words) {
    for (; words > 0; --words) {
      add(wordAt(base_, place_));
    }
  }

  void add(uint64_t word) {
    if (filled_ == text_.size()) {
      throwMalformed();
    }
    std::memcpy(text_.data() + filled_, &word, kWordBytes);
    filled_ += kWordBytes;
    ++place_;
  }

  std::string_view base_;
  std::string& text_;
  size_t place_ = 0;
  size_t filled_ = 0;
};

}  // namespace

void appendDelta(std::string_view base, std::string_view text, std::string& delta) {
  constexpr size_t kMostBytesForWord = kWordBytes + 2;
  const size_t words = wordsIn(text.size());
  const size_t baseWords = wordsIn(base.size());
  appendVarint(text.size() ^ base.size(), delta);
  const size_t start = delta.size();
  delta.resize(start + (words * kMostBytesForWord));
  auto* const first = reinterpret_cast<uint8_t*>(delta.data() + start);
  StepWriter steps(first);
  for (size_t index = 0, place = 0; index < words; ++index, ++place) {
    const uint64_t word = wordAt(text, index);
    const uint64_t old = wordAt(base, place);
    if (word == old) {
      steps.keep();
    } else if (word == 0) {
      steps.other(kZeroStep);
    } else if (const size_t found = words - index == baseWords - place
                                        ? place  // Their ends are in line, so nothing has moved.
                                        : placeOfPair(base, place, word, wordAt(text, index + 1));
               found != place) {
      steps.other(kStayStep + found - place);
      steps.keep();
      place = found;
    } else {
      steps.change(old, word);
    }
  }
  delta.resize(start + (steps.end() - first));
}

void applyDelta(std::string_view base, std::string_view delta, std::string& text) {
  const size_t size = takeVarint(delta) ^ base.size();
  if (size > kLongestText) {
    throwMalformed();
  }
  text.resize(wordsIn(size) * kWordBytes);
  StepReader(base, text).read(delta);
  text.resize(size);
}

size_t takeVarint(std::string_view& bytes) {
  size_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = takeByte(bytes);
    number |= size_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      return number;
    }
  }
  throwMalformed();
}

void appendVarint(size_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) {
    bytes += static_cast<char>(number | 0x80);
  }
  bytes += static_cast<char>(number);
}

uint64_t wordAt(std::string_view bytes, size_t index) {
  uint64_t word = 0;
  if (index < bytes.size() / kWordBytes) {
    std::memcpy(&word, bytes.data() + (index * kWordBytes), kWordBytes);
  } else if (index == bytes.size() / kWordBytes) {
    for (size_t at = bytes.size(); at > index * kWordBytes; --at) {
      word = word << 8 | static_cast<uint8_t>(bytes[at - 1]);
    }
  }
  return word;
}

}  // namespace heddle::blocks
