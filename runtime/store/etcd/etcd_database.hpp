#pragma once

#include "runtime/store/durable_database.hpp"
#include "runtime/store/etcd/etcd.hpp"

namespace heddle {

// The store in etcd. Each transaction requires that `leader` still holds the election, and that one
// key, the head, is as this writer left it; so it is fenced, and safe to try again. A commit too
// large for one transaction is written out as an intent first, which the next writer would finish.
//
// Beside Error, a call may throw EtcdSilent.
class EtcdDatabase final : public DurableDatabase {
public:
  // With no `leader`, the head alone is the fence.
  EtcdDatabase(const EtcdSettings& settings, const Path& inputsFolder, std::string leader = {});

  uint32_t epoch() override { return readHead().epoch; }
  uint32_t raiseEpoch() override;
  void scan(const std::string& from, const std::string& until, const Visitor& visit) override;
  Record putIfAbsent(const std::string& key, const Record& record) override;

  // For a reader beside a running manager: later scans see one moment, between two commits.
  void freeze();

  [[nodiscard]] std::string name() const { return etcd_.name(); }

private:
  struct Head {
    uint32_t epoch = 0;
    bool applying = false;  // The intent is whole, and partly carried out.
    std::optional<std::string> text;
  };

  void commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) override;
  Head readHead();
  void advance(uint32_t epoch, bool applying, std::vector<Etcd::Operation> operations);
  void carryOut(std::vector<std::vector<Etcd::Operation>> transactions);
  void finishIntent();
  void compactIfDue();

  Etcd etcd_;
  std::string leader_;
  int64_t frozenAt_ = 0;
  Head head_;
  int64_t nextCompaction_ = 0;
  uint64_t bytesSinceCompaction_ = 0;
};

}  // namespace heddle
