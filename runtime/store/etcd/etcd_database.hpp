#pragma once

#include "runtime/store/durable_database.hpp"
#include "runtime/store/etcd/etcd.hpp"
#include "runtime/store/etcd/log_checkpointer.hpp"
#include "runtime/store/etcd/space_watch.hpp"

namespace heddle {

// The store in etcd: a commit adds one group to a log there (see etcd_layout.hpp), and reads are
// answered from a replica. They see the store as of its opening, its last `catchUp` or its own last
// write. Raising the epoch migrates a store of format 1, and makes this the one that looks after
// it.
//
// Beside Error, a call may throw EtcdSilent.
class EtcdDatabase final : public DurableDatabase {
public:
  using Time = std::chrono::milliseconds;

  static constexpr std::chrono::seconds kScrubInterval{20};

  // All that it knows of the world.
  struct Parts {
    std::unique_ptr<KeyValues> etcd;
    std::unique_ptr<Replica> replica;
    std::string writerName;  // As a HeadWriter's.
    std::function<Time()> now;
    std::function<void(const std::string&)> warn;
    LogSizes sizes{};
  };

  EtcdDatabase(Parts parts, const Path& inputsFolder);
  EtcdDatabase(const EtcdSettings& settings, const Path& inputsFolder, const Path& replicaFolder);

  // Reads what others have written. True if there was something.
  bool catchUp();
  // Catches up. From then on, a write requires that `leader` holds the election.
  void leadAs(std::string leader);
  // For a reader beside a running manager: later scans see one moment, even in format 1.
  void freeze();
  void giveUpOn(std::stop_token stop) const { parts_.etcd->giveUpOn(std::move(stop)); }

  uint32_t epoch() override { return writer_.head.epoch; }
  uint32_t raiseEpoch() override;
  void scan(const std::string& from, const std::string& until, const Visitor& visit) override;
  Record putIfAbsent(const std::string& key, const Record& record) override;
  std::string shortage() override;
  std::optional<std::chrono::milliseconds> upkeep() override;

  [[nodiscard]] std::string name() const { return parts_.etcd->name(); }

private:
  void commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) override;
  void append(uint32_t epoch, capnp::List<wire::Change>::Reader changes);
  void migrate();
  [[nodiscard]] bool isFormatOne() const;
  void load(bool fromNothing);
  template <class Work>
  void useReplica(const Work& work);
  void scrubIfDue();
  bool checkpoint();

  Parts parts_;
  HeadWriter writer_;
  ChangeList unapplied_;  // The last group. The replica gets it once the commit has been answered.
  bool replicaFits_ = false;  // With that group, it holds what the head names.
  Time scrubAt_{};
  bool looksAfterStore_ = false;
  Time restUntil_{};
  std::optional<LogCheckpointer> checkpointer_;
  SpaceWatch space_;
};

}  // namespace heddle
