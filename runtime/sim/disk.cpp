#include "runtime/sim/disk.hpp"

#include <absl/strings/str_split.h>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/manager/store_actor.hpp"
#include "runtime/sim/process.hpp"

namespace heddle::sim {

// The manager has one request out at a time, so there is one to hold.
class Disk::SlowStore final : public StoreActor {
public:
  SlowStore(Context& context, const std::shared_ptr<Disk>& disk)
      : StoreActor(context, disk), disk_(*disk) {}

private:
  void receive(Address /*from*/, Received message) override {
    if (!message.isTick()) {
      request_ = Message(message);
      context().tickAfter(Duration(disk_.timeline_.between(1, 4)));
    } else if (disk_.timeline_.now() < disk_.stalledUntil_) {
      context().tickAfter(std::min(Duration(100), disk_.stalledUntil_ - disk_.timeline_.now()));
    } else {
      StoreActor::receive(Address::kMain, *request_);
      if (std::exchange(disk_.losesNextAnswer_, false)) {
        throw Error("{}", kInjectedCrash);
      }
    }
  }

  Disk& disk_;
  Message request_;
};

std::unique_ptr<Actor> Disk::createActor(Context& context, const std::shared_ptr<Disk>& disk) {
  return std::make_unique<SlowStore>(context, disk);
}

void Disk::repair() {
  failingUntil_ = fullUntil_ = stalledUntil_ = {};
  losesNextAnswer_ = false;
}

void Disk::requireWritable() const {
  if (timeline_.now() < failingUntil_) {
    throw Error("the simulated disk is full");
  }
}

std::string Disk::shortage() {
  return timeline_.now() < fullUntil_ ? "the simulated disk is down to its reserve" : "";
}

uint32_t Disk::raiseEpoch() {
  requireWritable();
  return ++epoch_;
}

void Disk::commit(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  requireWritable();
  requireLatest(epoch);
  for (const auto change : changes) {
    const std::string key = str(change.getKey());
    if (change.isPut()) {
      onPut(records_[key] = Record(change.getPut()));
    } else if (change.isErase()) {
      if (const auto entry = records_.extract(key)) {
        onErase(entry.mapped());
      }
    } else if (change.isErasePrefix()) {
      records_.erase(records_.lower_bound(key), records_.lower_bound(keys::endOf(key)));
    } else if (change.isEraseInput()) {
      inputs_.erase(key);
    }
  }
  onCommit(changes);
}

void Disk::scan(const std::string& from, const std::string& until, const Visitor& visit) {
  for (auto row = records_.lower_bound(from);
       row != records_.end() && row->first < until && visit(row->first, row->second); ++row) {
  }
}

std::vector<std::string> Disk::readLines(const std::string& input, uint32_t from, uint32_t limit) {
  const auto& lines = inputs_[input];
  // Short pages, so that small batches meet page boundaries too.
  const size_t end = std::min<size_t>(lines.size(), from + std::min(limit, 3U));
  return {lines.begin() + static_cast<ptrdiff_t>(std::min<size_t>(from, end)),
          lines.begin() + static_cast<ptrdiff_t>(end)};
}

void Disk::upload(const std::string& input, const std::string& lines) {
  inputs_[input] = absl::StrSplit(lines, '\n', absl::SkipEmpty());
}

Record Disk::get(const std::string& key) const {
  const auto found = records_.find(key);
  return found == records_.end() ? Record() : found->second;
}

}  // namespace heddle::sim
