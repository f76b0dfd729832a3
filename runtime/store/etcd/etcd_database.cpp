#include "runtime/store/etcd/etcd_database.hpp"

#include <sstream>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/store/etcd/etcd_layout.hpp"

namespace heddle {
namespace {

constexpr int64_t kEtcdFormat = 1;

const std::string kHeadKey = "head";
const std::string kIntentKeys = "intent/";

// etcd keeps every old value until it is compacted, and counts those against its quota.
constexpr uint64_t kCompactionBytes = 32 * limits::kMib;

}  // namespace

EtcdDatabase::EtcdDatabase(const EtcdSettings& settings, const Path& inputsFolder,
                           std::string leader)
    : DurableDatabase(inputsFolder),
      etcd_(settings, std::chrono::seconds(1), std::chrono::seconds(8)),
      leader_(std::move(leader)),
      head_(readHead()) {}

// "FORMAT EPOCH APPLYING NONCE"
EtcdDatabase::Head EtcdDatabase::readHead() {
  Head head{.text = std::nullopt};
  for (auto& pair : etcd_.range({kHeadKey, kHeadKey + '\0', frozenAt_}, 1).pairs) {
    head.text = std::move(pair.value);
  }
  if (head.text) {
    int64_t format = 0;
    std::istringstream(*head.text) >> format >> head.epoch >> head.applying;
    requireFormat(name(), format, kEtcdFormat);
  }
  return head;
}

void EtcdDatabase::advance(uint32_t epoch, bool applying, std::vector<Etcd::Operation> operations) {
  const Head next{epoch, applying,
                  fmt::format("{} {} {:d} {}", kEtcdFormat, epoch, applying, randomHex(16))};
  std::vector<Etcd::Condition> conditions{{kHeadKey, head_.text}};
  if (!leader_.empty()) {
    conditions.push_back({kLeaderKey, leader_});
  }
  operations.push_back({kHeadKey, *next.text});
  for (const Etcd::Operation& operation : operations) {
    bytesSinceCompaction_ += operation.key.size() + operation.value.size() + 100;
  }
  // Only the head says what happened: the write that fills etcd's quota is refused, yet applied.
  try {
    if (!etcd_.transact(conditions, operations)) {
      if (readHead().text != next.text) {
        // An unanswered try may have worked just before that, so this is no refusal.
        throw EtcdSilent("another manager has taken over from this one");
      }
    }
  } catch (const Error&) {
    if (readHead().text != next.text) {
      throw;
    }
  }
  head_ = next;
}

uint32_t EtcdDatabase::raiseEpoch() {
  head_ = readHead();
  advance(epochAfter(head_.epoch), head_.applying, {});
  if (head_.applying) {
    finishIntent();
  }
  nextCompaction_ = etcd_.revision();
  return head_.epoch;
}

void EtcdDatabase::commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  if (epoch != head_.epoch || head_.applying) {
    throw Error("a manager of epoch {} has taken over from this one", head_.epoch);
  }
  auto transactions = planTransactions(changes);
  if (transactions.size() == 1) {
    advance(epoch, false, std::move(transactions.front()));
  } else {
    const auto intent =
        Owned<wire::StoreRequest>::build([&](auto out) { out.setChanges(changes); });
    std::string_view rest = intent.bytes();
    for (size_t piece = 0; !rest.empty(); ++piece) {
      const std::string key = fmt::format("{}{:08}", kIntentKeys, piece);
      std::string value(rest.substr(0, Etcd::kMostBytes));
      rest.remove_prefix(value.size());
      // What follows this piece can only be from an intent that was never whole.
      advance(epoch, rest.empty(),
              {{key, std::move(value)}, {keys::after(key), "", keys::endOf(kIntentKeys)}});
    }
    carryOut(std::move(transactions));
  }
  compactIfDue();
}

void EtcdDatabase::carryOut(std::vector<std::vector<Etcd::Operation>> transactions) {
  transactions.back().push_back({kIntentKeys, "", keys::endOf(kIntentKeys)});
  try {
    for (auto& operations : transactions) {
      const bool isLast = &operations == &transactions.back();
      advance(head_.epoch, !isLast, std::move(operations));
    }
  } catch (const Error& error) {
    throw EtcdSilent(error.what());  // The commit stands, and will be finished.
  }
}

void EtcdDatabase::finishIntent() {
  std::string bytes;
  Etcd::Page page{.more = true};
  for (std::string from = kIntentKeys; page.more;) {
    page = etcd_.range({from, keys::endOf(kIntentKeys)}, 1);
    for (const auto& pair : page.pairs) {
      bytes += pair.value;
      from = keys::after(pair.key);
    }
  }
  carryOut(planTransactions(decode<wire::StoreRequest>(bytes)->getChanges()));
}

// One step behind, so that a backup which is under way keeps its revision.
void EtcdDatabase::compactIfDue() {
  if (bytesSinceCompaction_ < kCompactionBytes) {
    return;
  }
  bytesSinceCompaction_ = 0;
  try {
    etcd_.compact(std::exchange(nextCompaction_, etcd_.revision()));
  } catch (const std::runtime_error&) {
    // Somebody else has compacted further, or the next time will do.
  }
}

void EtcdDatabase::scan(const std::string& from, const std::string& until, const Visitor& visit) {
  // A page's size is given in keys, so it starts small and grows while their values are.
  constexpr size_t kFewestKeys = 8;
  constexpr size_t kMostKeys = 2048;
  RecordAssembler records(name(), visit);
  std::string next = kEtcdRecords + from;
  Etcd::Page page{.more = true};
  for (size_t limit = 8 * kFewestKeys; page.more;) {
    page = etcd_.range({next, kEtcdRecords + until, frozenAt_}, limit);
    size_t bytes = 1;
    for (Etcd::Pair& pair : page.pairs) {
      bytes += pair.value.size();
      next = pair.key + '\0';
      if (!records.add(std::move(pair))) {
        return;
      }
    }
    limit =
        std::clamp(limit * limits::kPageBytes / bytes, kFewestKeys, std::min(8 * limit, kMostKeys));
  }
  records.finish();
}

Record EtcdDatabase::putIfAbsent(const std::string& key, const Record& record) {
  if (!get(key)) {  // Reading works even when etcd is full.
    etcd_.transact({{kEtcdRecords + key, std::nullopt}}, putOperations(key, record));
  }
  return get(key);
}

void EtcdDatabase::freeze() {
  constexpr int kTries = 1000;
  frozenAt_ = 0;
  for (int tries = 0; tries < kTries; ++tries) {
    if (!readHead().applying) {
      frozenAt_ = etcd_.revision();
      return;
    }
  }
  throw Error("{} is in the middle of a large write; try again with a manager running", name());
}

}  // namespace heddle
