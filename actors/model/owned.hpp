#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <capnp/message.h>

namespace heddle {

// An immutable Cap'n Proto struct in one flat block: cheap to copy, and safe to share between
// threads. A default-constructed one reads as the struct's defaults.
template <class T>
class Owned {
public:
  using Reader = typename T::Reader;

  Owned() = default;

  explicit Owned(Reader source) : size_(source.totalSize().wordCount + 1) {
    auto block = std::make_shared<uint64_t[]>(size_);
    capnp::copyToUnchecked(source,
                           kj::arrayPtr(reinterpret_cast<capnp::word*>(block.get()), size_));
    block_ = std::move(block);
  }

  template <class Fill>
  static Owned build(const Fill& fill) {
    std::array<capnp::word, 128> scratch{};
    capnp::MallocMessageBuilder builder(kj::arrayPtr(scratch.data(), scratch.size()));
    auto root = builder.initRoot<T>();
    fill(root);
    const auto segments = builder.getSegmentsForOutput();
    return segments.size() > 1 ? Owned(root.asReader()) : copyOfSegment(segments[0]);
  }

  // The segment is not checked, so it must be a whole message that this process made.
  static Owned copyOfSegment(kj::ArrayPtr<const capnp::word> segment) {
    return layOut(segment.size(), [segment](uint64_t* block) {
      std::memcpy(block, segment.begin(), segment.asBytes().size());
      return segment.size();
    });
  }

  // `write` puts one segment, root first, into zeroed words, and returns how many it used.
  template <class Write>
  static Owned layOut(size_t words, const Write& write) {
    auto block = std::make_shared<uint64_t[]>(words);
    Owned result;
    result.size_ = write(block.get());
    result.block_ = std::move(block);
    return result;
  }

  // A copy, with changes.
  template <class Edit>
  [[nodiscard]] Owned with(const Edit& edit) const {
    capnp::MallocMessageBuilder builder(size_ + 32);
    builder.setRoot(**this);
    auto root = builder.getRoot<T>();
    edit(root);
    return Owned(root.asReader());
  }

  // Readers point into the block, so they last only as long as some copy of this object.
  Reader operator*() const {
    return block_
               ? capnp::readMessageUnchecked<T>(reinterpret_cast<const capnp::word*>(block_.get()))
               : Reader();
  }

  auto operator->() const {
    struct Arrow {
      Reader reader;
      const Reader* operator->() const { return &reader; }
    };
    return Arrow{**this};
  }

  explicit operator bool() const { return block_ != nullptr; }

  [[nodiscard]] std::span<const uint64_t> words() const { return {block_.get(), size_}; }
  // Equal structs have equal bytes only if both were copied from readers.
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(block_.get()), size_ * sizeof(capnp::word)};
  }

private:
  size_t size_ = 0;
  std::shared_ptr<const uint64_t[]> block_;
};

inline std::string_view view(capnp::Text::Reader text) {
  return {text.cStr(), text.size()};
}

inline std::string_view view(capnp::Data::Reader data) {
  return {reinterpret_cast<const char*>(data.begin()), data.size()};
}

inline std::string str(capnp::Text::Reader text) {
  return std::string(view(text));
}

inline std::vector<std::string> strings(capnp::List<capnp::Text>::Reader texts) {
  std::vector<std::string> result;
  result.reserve(texts.size());
  for (const auto text : texts) {
    result.push_back(str(text));
  }
  return result;
}

inline capnp::Data::Reader asData(std::string_view bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

template <class Reader>
size_t sizeInBytes(Reader reader) {
  return reader.totalSize().wordCount * sizeof(capnp::word);
}

// Fills a list of structs from a range of Owned.
template <class List, class Range>
void copyInto(List list, const Range& items) {
  unsigned index = 0;
  for (const auto& item : items) {
    list.setWithCaveats(index++, *item);
  }
}

template <class List, class Map>
void copyValuesInto(List list, const Map& items) {
  unsigned index = 0;
  for (const auto& [key, item] : items) {
    list.setWithCaveats(index++, *item);
  }
}

template <class Range>
void copyInto(capnp::List<capnp::Text>::Builder list, const Range& texts) {
  unsigned index = 0;
  for (const auto& text : texts) {
    list.set(index++, capnp::Text::Reader(text.c_str(), text.size()));
  }
}

}  // namespace heddle
