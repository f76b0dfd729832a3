#include "runtime/store/etcd/etcd_layout.hpp"

#include <algorithm>

#include <zstd.h>

#include "actors/codec/decode.hpp"

namespace heddle {
namespace {

constexpr size_t kPartNumberDigits = 6;
constexpr size_t kLargestListBytes = size_t{4} << 30;

std::string compressed(std::string_view bytes) {
  // Making one costs more than compressing a small list.
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t room = ZSTD_compressBound(bytes.size());
  const auto out = std::make_unique_for_overwrite<char[]>(room);
  const size_t size = ZSTD_compress2(context.get(), out.get(), room, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    throw Error("cannot compress a commit: {}", ZSTD_getErrorName(size));
  }
  return {out.get(), size};
}

std::optional<ChangeList> expanded(std::string_view stored) {
  const uint64_t size = ZSTD_getFrameContentSize(stored.data(), stored.size());
  if (size > kLargestListBytes) {  // So are the values that stand for errors.
    return std::nullopt;
  }
  const auto bytes = std::make_unique_for_overwrite<char[]>(size);
  if (ZSTD_decompress(bytes.get(), size, stored.data(), stored.size()) != size) {
    return std::nullopt;
  }
  return decode<wire::StoreRequest>({bytes.get(), size});
}

bool changesRecords(wire::Change::Reader change) {
  return !change.isKeepInput() && !change.isEraseInput();
}

// The two numbers that end a part's key.
std::pair<size_t, size_t> partAndCountIn(const std::string& key) {
  const auto numberAt = [&](size_t fromEnd) {
    return std::strtoull(key.substr(key.size() - fromEnd, kPartNumberDigits).c_str(), nullptr, 16);
  };
  return key.size() < 2 * kPartNumberDigits
             ? std::pair<size_t, size_t>()
             : std::pair<size_t, size_t>(numberAt(2 * kPartNumberDigits),
                                         numberAt(kPartNumberDigits));
}

}  // namespace

std::string groupName(uint64_t number) {
  return fmt::format("{}{:016x}", kGroupKeys, number);
}

std::string afterParts(const std::string& name) {
  return name + '\x01';
}

StagedList stageList(HeadWriter& writer, const std::string& name, const ChangeList& list,
                     const std::string& eraseFrom, size_t partBytes) {
  const std::string bytes = compressed(list.bytes());
  const size_t count = (bytes.size() + partBytes - 1) / partBytes;
  const std::string start = fmt::format("{}{}{:016x}", name, '\0', writer.head.writes);
  const auto part = [&](size_t number) {
    return KeyValues::Operation{
        fmt::format("{0}{1:0{3}x}{2:0{3}x}", start, number, count, kPartNumberDigits),
        bytes.substr(number * partBytes, partBytes)};
  };
  for (size_t number = 0; number + 1 < count; ++number) {
    writer.advance(writer.head, {part(number)});
  }
  return {{eraseFrom, "", start}, part(count - 1), bytes.size()};
}

std::optional<KeyValues::Pair> PairReader::next() {
  // A page's size is given in keys, so it starts small and grows while their values are.
  constexpr size_t kFewestKeys = 8;
  constexpr size_t kMostKeys = 2048;
  if (page_.empty() && more_) {
    KeyValues::Page page = etcd_.range(rest_, limit_);
    more_ = page.more;
    size_t bytes = 1;
    for (KeyValues::Pair& pair : page.pairs) {
      bytes += pair.value.size();
      rest_.from = pair.key + '\0';
      page_.push_back(std::move(pair));
    }
    limit_ = std::clamp(limit_ * limits::kPageBytes / bytes, kFewestKeys,
                        std::min(8 * limit_, kMostKeys));
  }
  if (page_.empty()) {
    return std::nullopt;
  }
  KeyValues::Pair pair = std::move(page_.front());
  page_.pop_front();
  return pair;
}

std::optional<std::string> nameCompletedBy(const std::string& key) {
  const auto [part, count] = partAndCountIn(key);
  return part + 1 == count ? std::optional(key.substr(0, key.find('\0'))) : std::nullopt;
}

std::optional<ListReader::Found> ListReader::next() {
  std::string stored;
  while (const auto pair = pairs_.next()) {
    if (partAndCountIn(pair->key).first == 0) {
      stored.clear();  // What came before is from a list that was never finished.
    }
    stored += pair->value;
    if (const auto name = nameCompletedBy(pair->key)) {
      if (const auto list = expanded(stored)) {
        return Found{*name, *list, stored.size()};
      }
      throw Error("the key '{}' in {} is damaged; restore a backup", *name, etcd_.name());
    }
  }
  return std::nullopt;
}

void ChangeListBuilder::put(std::string key, Record record) {
  words_ += capnp::sizeInWords<wire::Change>() + (key.size() / sizeof(capnp::word)) + 1 +
            record.words().size();
  puts_.emplace_back(std::move(key), std::move(record));
}

ChangeList ChangeListBuilder::take(capnp::List<wire::Change>::Reader first) {
  constexpr size_t kRootWords = capnp::sizeInWords<wire::StoreRequest>() + 8;
  size_t count = puts_.size();
  for (const auto change : first) {
    count += changesRecords(change) ? 1 : 0;
  }
  const size_t words = kRootWords + first.totalSize().wordCount + std::exchange(words_, 0);
  return ChangeList::layOut(words, [&](uint64_t* block) {
    capnp::FlatMessageBuilder builder(kj::arrayPtr(reinterpret_cast<capnp::word*>(block), words));
    auto out = builder.initRoot<wire::StoreRequest>().initChanges(count);
    unsigned index = 0;
    for (const auto change : first) {
      if (changesRecords(change)) {
        out.setWithCaveats(index++, change);
      }
    }
    for (const auto& [key, record] : std::exchange(puts_, {})) {
      out[index].setKey(key);
      out[index++].setPut(*record);
    }
    return builder.getSegmentsForOutput()[0].size();
  });
}

}  // namespace heddle
