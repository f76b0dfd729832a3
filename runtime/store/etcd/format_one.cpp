#include "runtime/store/etcd/format_one.hpp"

#include <endian.h>

#include "actors/codec/decode.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/store/durable_database.hpp"

namespace heddle::format_one {
namespace {

// Both are little-endian.
struct ValueHeader {
  uint32_t parts;
  uint32_t checksum;
};

}  // namespace

void scan(KeyValues& etcd, const KeyValues::Range& range, const Database::Visitor& visit) {
  const std::string store = etcd.name();
  PairReader pairs(etcd, {kRecordKeys + range.from, kRecordKeys + range.until, range.revision});
  while (auto pair = pairs.next()) {
    if (pair->key.find('\0') != std::string::npos) {
      continue;  // Left over from a longer record under the same key.
    }
    ValueHeader header{};
    pair->value.copy(reinterpret_cast<char*>(&header), sizeof(header));
    std::string bytes = std::move(pair->value.erase(0, sizeof(header)));
    for (uint32_t part = 1; part < le32toh(header.parts); ++part) {
      const auto further = pairs.next();
      if (!further) {
        break;  // It fails its checksum.
      }
      bytes += further->value;
    }
    const std::string key = pair->key.substr(kRecordKeys.size());
    if (!visit(key, checkedRecord(store, key, bytes, le32toh(header.checksum)))) {
      return;
    }
  }
}

ChangeList readIntent(KeyValues& etcd, int64_t revision) {
  std::string bytes;
  PairReader pairs(etcd, {kIntentKeys, keys::endOf(kIntentKeys), revision});
  while (const auto pair = pairs.next()) {
    bytes += pair->value;
  }
  return ChangeListBuilder().take(decode<wire::StoreRequest>(bytes)->getChanges());
}

KeyValues::Operation put(const std::string& key, const Record& record) {
  const ValueHeader header{htole32(1), htole32(recordChecksum(key, record.bytes()))};
  return {
      kRecordKeys + key,
      std::string(reinterpret_cast<const char*>(&header), sizeof(header)).append(record.bytes())};
}

}  // namespace heddle::format_one
