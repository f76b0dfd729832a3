#pragma once

#include "runtime/store/database.hpp"
#include "runtime/store/etcd/etcd.hpp"

// How records lie in etcd. A value is a count of parts, a checksum and the record's first part; any
// further parts follow under the same key, a zero byte and their number.
namespace heddle {

inline const std::string kEtcdRecords = "records/";

// Operations with the same effect as the changes, in as few transactions as etcd allows. Applying
// any number of them, and then all of them, has that effect too.
std::vector<std::vector<Etcd::Operation>> planTransactions(
    capnp::List<wire::Change>::Reader changes);

std::vector<Etcd::Operation> putOperations(const std::string& key, const Record& record);

// Puts records back together from pairs in key order.
class RecordAssembler {
public:
  RecordAssembler(std::string store, const Database::Visitor& visit)
      : store_(std::move(store)), visit_(visit) {}

  // False once the visitor has had enough. Both throw Error for a damaged record.
  bool add(Etcd::Pair pair);
  void finish();

private:
  bool deliver();

  std::string store_;
  const Database::Visitor& visit_;
  std::string key_;
  std::string bytes_;
  uint32_t checksum_ = 0;
  uint32_t partsAwaited_ = 0;
};

}  // namespace heddle
