#include "runtime/store/etcd/head.hpp"

#include <iomanip>
#include <sstream>

#include "runtime/store/durable_database.hpp"

namespace heddle {
namespace {

constexpr int64_t kLogFormat = 2;

// The format comes first in both, so a manager of format 1 refuses the other by its number.
std::string textOf(const Head& head, const std::string& nonce) {
  std::ostringstream text;
  const bool isLog = head.stage != Head::Stage::kFormatOne;
  text << (isLog ? kLogFormat : 1) << ' ' << head.epoch << ' ' << head.hasIntent << ' ' << nonce;
  if (isLog) {
    text << ' ' << static_cast<int>(head.stage) << ' ' << head.writes << ' ' << head.last << ' '
         << head.lastId << ' ' << head.covered << ' ' << std::quoted(head.split);
  }
  return text.str();
}

}  // namespace

Head Head::read(KeyValues& etcd) {
  Head head{.text = etcd.get(kHeadKey), .revision = etcd.revision()};
  if (!head.text) {
    return head;
  }
  std::istringstream text(*head.text);
  int64_t format = 0;
  if (text >> format && format > kLogFormat) {
    requireFormat(etcd.name(), format, kLogFormat);
  }
  std::string nonce;
  int stage = 0;
  text >> head.epoch >> head.hasIntent >> nonce;
  if (format == kLogFormat) {
    text >> stage >> head.writes >> head.last >> head.lastId >> head.covered >>
        std::quoted(head.split);
  }
  if (!text || format < 1 || format > kLogFormat || stage < 0 ||
      stage > static_cast<int>(Stage::kSteady)) {
    throw Error("the key '{}' in {} is damaged; restore a backup", kHeadKey, etcd.name());
  }
  head.stage = static_cast<Stage>(stage);
  return head;
}

std::string HeadWriter::newId() {
  return fmt::format("{}.{}", name_, ++ids_);
}

bool HeadWriter::isStored(const Head& next) {
  try {
    return etcd_.get(kHeadKey) == next.text;
  } catch (const Error& error) {
    throw EtcdSilent(error.what());  // Nothing tells what became of the write.
  }
}

void HeadWriter::advance(Head next, std::vector<KeyValues::Operation> operations) {
  constexpr size_t kOverheadBytes = 100;
  next.writes = head.writes + 1;
  next.text = textOf(next, newId());
  std::vector<KeyValues::Condition> conditions{{kHeadKey, head.text}};
  if (!leader.empty()) {
    conditions.push_back({kLeaderKey, leader});
  }
  operations.push_back({kHeadKey, *next.text});
  for (const KeyValues::Operation& operation : operations) {
    bytesWritten_ += operation.key.size() + operation.value.size() + kOverheadBytes;
  }
  // Only the head says what happened: the write that fills etcd's quota is refused, yet applied.
  try {
    if (!etcd_.transact(conditions, operations) && !isStored(next)) {
      throw Overtaken();
    }
  } catch (const Error&) {
    if (!isStored(next)) {
      throw;
    }
  }
  head = std::move(next);
}

}  // namespace heddle
