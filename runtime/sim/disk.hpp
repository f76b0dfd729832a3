#pragma once

#include "actors/core/actor.hpp"
#include "runtime/sim/timeline.hpp"
#include "runtime/store/database.hpp"

namespace heddle::sim {

// The store, in memory. It outlives the managers that use it.
class Disk final : public Database {
public:
  explicit Disk(Timeline& timeline) : timeline_(timeline) {}

  void failWrites(Duration lasting) { failingUntil_ = timeline_.now() + lasting; }
  // The store lives on its reserve meanwhile, which never runs out.
  void fill(Duration lasting) { fullUntil_ = timeline_.now() + lasting; }
  void stall(Duration lasting) { stalledUntil_ = timeline_.now() + lasting; }
  // The next request is carried out, and the store actor then crashes in place of answering.
  void loseNextAnswer() { losesNextAnswer_ = true; }
  void repair();

  uint32_t epoch() override { return epoch_; }
  uint32_t raiseEpoch() override;
  void commit(uint32_t epoch, capnp::List<wire::Change>::Reader changes) override;
  void scan(const std::string& from, const std::string& until, const Visitor& visit) override;
  std::vector<std::string> readLines(const std::string& input, uint32_t from,
                                     uint32_t limit) override;
  std::string shortage() override;

  void upload(const std::string& input, const std::string& lines);
  [[nodiscard]] Record get(const std::string& key) const;
  [[nodiscard]] size_t size() const { return records_.size(); }

  // The production store actor, behind this disk's delays.
  static std::unique_ptr<Actor> createActor(Context& context, const std::shared_ptr<Disk>& disk);

  std::function<void(const Record&)> onPut = [](const Record&) {};
  std::function<void(const Record&)> onErase = [](const Record&) {};  // Of a single key.
  // Once all of them have been applied.
  std::function<void(capnp::List<wire::Change>::Reader changes)> onCommit = [](auto) {};

private:
  class SlowStore;

  void requireWritable() const;

  Timeline& timeline_;
  uint32_t epoch_ = 0;
  std::map<std::string, Record> records_;
  std::map<std::string, std::vector<std::string>> inputs_;
  Duration failingUntil_{0};
  Duration fullUntil_{0};
  Duration stalledUntil_{0};
  bool losesNextAnswer_ = false;
};

}  // namespace heddle::sim
