// The actors that a script can start.
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "actors/appmaster/batch/batch_master.hpp"
#include "actors/appmaster/sdk/worker_actor.hpp"
#include "actors/manager/audit.hpp"
#include "actors/node/agent.hpp"
#include "actors/node/keeper.hpp"
#include "actors/scheduler/explain/audit.hpp"
#include "actors/scheduler/scheduler.hpp"
#include "runtime/manager/store_actor.hpp"
#include "runtime/sim/disk.hpp"
#include "tests/dialogue/dialogue.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::dialogue {
namespace {

void noteProblem(Dialogue& dialogue, const std::string& problem) {
  if (!problem.empty()) {
    dialogue.note("the audit fails: " + problem);
  }
}

// The manager, with a store that answers at once. Its calls are `restart`; `tables`, which lists
// those in use; `fill-disk`; and `play-store`, after which the script must answer for the store.
class ManagerWithStore {
public:
  ManagerWithStore(Dialogue& dialogue, const Owned<wire::Config>& config)
      : dialogue_(dialogue), settings_{config, 0, dialogue.issuer} {}

  void call(const std::string& verb) {
    if (verb == "restart") {
      requests_.clear();
      dialogue_.begin([this](Context& context) {
        return std::make_unique<manager::Manager>(context, settings_, takeOver(*disk_));
      });
    } else if (verb == "tables") {
      dialogue_.note("in use: [" + tablesInUse(subject()) + "]");
    } else if (verb == "fill-disk") {
      disk_->failWrites(std::chrono::hours(1));
    } else if (verb == "play-store") {
      answers_ = false;
    } else {
      throw std::invalid_argument(verb);
    }
  }

  void onSend(Address to, const Message& message) {
    if (to == Address::kStore && answers_) {
      requests_.push_back(message);
    }
  }

  void onSettled() {
    while (!requests_.empty()) {
      store_.deliver(Address::kMain, *std::exchange(requests_, {}).front());
      store_.settle();
      for (const auto& [to, reply] : std::exchange(storeContext_.sent, {})) {
        dialogue_.actor->deliver(Address::kStore, *reply);
      }
      dialogue_.actor->settle();
    }
    noteProblem(dialogue_, audit(subject()));
  }

private:
  [[nodiscard]] const manager::Manager& subject() const {
    return dynamic_cast<const manager::Manager&>(*dialogue_.actor);
  }

  Dialogue& dialogue_;
  manager::Settings settings_;
  sim::Timeline timeline_{1};
  std::shared_ptr<sim::Disk> disk_ = std::make_shared<sim::Disk>(timeline_);
  unit::Recorder storeContext_;
  StoreActor store_{storeContext_, disk_};
  std::vector<Message> requests_;  // The manager makes one at a time.
  bool answers_ = true;
};

// The other parts are the lines of its configuration.
void startManager(Dialogue& dialogue, const Parts& parts) {
  const auto subject = std::make_shared<ManagerWithStore>(dialogue, configIn(parts));
  dialogue.peers.insert({{"scheduler", Address::kScheduler}, {"store", Address::kStore}});
  dialogue.onCall = [subject](const Parts& call) { subject->call(call.front().word); };
  dialogue.onSend = [subject](Address to, const Message& sent) { subject->onSend(to, sent); };
  dialogue.onSettled = [subject] { subject->onSettled(); };
  subject->call("restart");
}

// Likewise.
void startScheduler(Dialogue& dialogue, const Parts& parts) {
  dialogue.peers["manager"] = Address::kMain;
  dialogue.actor =
      std::make_unique<scheduler::Scheduler>(dialogue, 0, configIn(parts)->getPolicy());
  dialogue.onSettled = [&dialogue] {
    noteProblem(dialogue, audit(dynamic_cast<scheduler::Scheduler&>(*dialogue.actor).engine()));
  };
}

// The other parts are its AppSpec, and its open tasks.
void startBatchMaster(Dialogue& dialogue, const Parts& parts) {
  BatchMaster::Start start{{0, 1}, parse<wire::AppSpec>(parts.at(1).text), 0};
  for (size_t index = 2; index < parts.size(); ++index) {
    start.open.push_back(parse<wire::Task>(parts[index].text));
    ++start.issued;
  }
  dialogue.actor = std::make_unique<BatchMaster>(dialogue, start);
}

}  // namespace

void startSubject(Dialogue& dialogue, const Parts& parts) {
  const std::string& kind = parts.front().rest;
  if (kind == "manager") {
    startManager(dialogue, parts);
  } else if (kind == "scheduler") {
    startScheduler(dialogue, parts);
  } else if (kind == "batch master") {
    startBatchMaster(dialogue, parts);
  } else if (kind == "SDK master") {
    startSdkMaster(dialogue, parts);
  } else if (kind == "polled master") {
    startPolledMaster(dialogue, parts);
  } else if (kind == "worker") {
    dialogue.actor = std::make_unique<WorkerActor>(dialogue, ContainerId{{0, 1}, 1, 2});
  } else if (kind == "keeper") {
    dialogue.actor = std::make_unique<node::Keeper>(dialogue, wire::Enforcement::CGROUP_V2);
  } else if (kind == "agent") {
    dialogue.actor = std::make_unique<node::Agent>(
        dialogue, parse<wire::NodeSpec>(R"((name = "n1"))"), dialogue.issuer.nodeKey("n1"),
        parse<wire::NodeSettings>(R"((gpus = ["0", "1"]))"));
  } else {
    throw std::invalid_argument(kind);
  }
}

}  // namespace heddle::dialogue
