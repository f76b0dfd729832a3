#include "runtime/store/etcd/etcd_layout.hpp"

#include <endian.h>

#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/store/durable_database.hpp"

namespace heddle {
namespace {

constexpr size_t kPartBytes = 256 * limits::kKib;

// Both are little-endian.
struct ValueHeader {
  uint32_t parts;
  uint32_t checksum;
};

class Packer {
public:
  void add(Etcd::Operation operation) {
    constexpr size_t kEnvelopeBytes = 512;  // The prefix, twice, and the framing.
    const size_t bytes = operation.key.size() + operation.value.size() +
                         operation.eraseUntil.size() + kEnvelopeBytes;
    if (transactions.back().size() == Etcd::kMostOperations || bytes_ + bytes > Etcd::kMostBytes) {
      cut();
    }
    bytes_ += bytes;
    transactions.back().push_back(std::move(operation));
  }

  void cut() {
    transactions.emplace_back();
    bytes_ = 0;
  }

  std::vector<std::vector<Etcd::Operation>> transactions{1};

private:
  size_t bytes_ = 0;
};

}  // namespace

std::vector<Etcd::Operation> putOperations(const std::string& key, const Record& record) {
  const std::string_view bytes = record.bytes();
  const size_t parts = (bytes.size() + kPartBytes - 1) / kPartBytes;
  const ValueHeader header{htole32(parts), htole32(recordChecksum(key, bytes))};
  std::vector<Etcd::Operation> operations{
      {kEtcdRecords + key, std::string(reinterpret_cast<const char*>(&header), sizeof(header))
                               .append(bytes.substr(0, kPartBytes))}};
  for (size_t part = 1; part < parts; ++part) {
    operations.push_back({fmt::format("{}{}{}{:04}", kEtcdRecords, key, '\0', part),
                          std::string(bytes.substr(part * kPartBytes, kPartBytes))});
  }
  return operations;
}

// etcd refuses a transaction that touches one key twice, so only the last word on each is kept.
std::vector<std::vector<Etcd::Operation>> planTransactions(
    capnp::List<wire::Change>::Reader changes) {
  std::set<std::string> prefixes;
  std::map<std::string, wire::Change::Reader> latest;
  for (const auto change : changes) {
    const std::string key = str(change.getKey());
    if (change.isErasePrefix()) {
      prefixes.insert(key);
      latest.erase(latest.lower_bound(key), latest.lower_bound(keys::endOf(key)));
    } else if (change.isPut() || change.isErase()) {
      latest[key] = change;
    }
  }
  Packer packer;
  bool overlaps = false;
  for (const std::string& prefix : prefixes) {
    packer.add({kEtcdRecords + prefix, "", kEtcdRecords + keys::endOf(prefix)});
    overlaps |= latest.lower_bound(prefix) != latest.lower_bound(keys::endOf(prefix));
  }
  if (overlaps) {
    packer.cut();
  }
  for (const auto& [key, change] : latest) {
    if (change.isErase()) {
      packer.add({kEtcdRecords + key, "", kEtcdRecords + keys::after(key)});
      continue;
    }
    for (Etcd::Operation& operation : putOperations(key, Record(change.getPut()))) {
      packer.add(std::move(operation));
    }
  }
  return std::move(packer.transactions);
}

bool RecordAssembler::add(Etcd::Pair pair) {
  if (pair.key.find('\0') == std::string::npos) {
    finish();
    ValueHeader header{};
    pair.value.copy(reinterpret_cast<char*>(&header), sizeof(header));
    key_ = pair.key.substr(kEtcdRecords.size());
    bytes_ = std::move(pair.value.erase(0, sizeof(header)));
    checksum_ = le32toh(header.checksum);
    partsAwaited_ = std::max(1U, le32toh(header.parts));
  } else if (partsAwaited_ > 0) {
    bytes_ += pair.value;
  } else {
    return true;  // Left over from a longer record under the same key.
  }
  return --partsAwaited_ > 0 || deliver();
}

void RecordAssembler::finish() {
  if (partsAwaited_ > 0) {
    deliver();  // It fails its checksum.
  }
}

bool RecordAssembler::deliver() {
  partsAwaited_ = 0;
  return visit_(key_, checkedRecord(store_, key_, bytes_, checksum_));
}

}  // namespace heddle
