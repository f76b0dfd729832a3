// Past use is what was really used, is stored as it grows, and comes back whole after a restart.
// Only those who may do so give work a priority that passes other users'. placements.cpp checks
// turns.
#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

bool mayPassUsersUnder(const Rules& rules, Who user, const std::string& queue) {
  const auto lists = [&](capnp::List<capnp::Text>::Reader list) {
    return std::ranges::any_of(strings(list), [&](const std::string& entry) {
      return entry == "*" || entry == view(user.getName()) ||
             (entry.starts_with('@') &&
              std::ranges::count(strings(user.getGroups()), entry.substr(1)) > 0);
    });
  };
  return user.getAdmin() || lists(rules.settings(queue).getPriorityUsers()) ||
         std::ranges::any_of(lineage(queue), [&](const std::string& level) {
           return lists(rules.settings(level).getAdmins());
         });
}

class FairnessCheck final : public Check {
public:
  using Check::Check;

private:
  static constexpr double kNegligibleMib = 1e-3;

  static Model::PastKey keyOf(wire::PastUse::Reader row) {
    return {str(row.getLabel()), str(row.getQueue()), str(row.getUser())};
  }

  [[nodiscard]] bool clockMayJump() const { return run.plan.clockFaults || run.leapt; }

  void onManagerStart() override {
    known_.clear();
    collections_ = 0;
    collecting_ = false;
    reloaded_ = false;
  }

  void onSchedulerInput(Received message) override {
    reloaded_ = reloaded_ || message.isReload();
    if (message.isPastUse()) {
      for (const auto row : message.getPastUse()) {
        known_[keyOf(row)] = Owned<wire::PastUse>(row);
      }
    } else if (message.isCollectPastUse()) {
      collecting_ = true;
      if (collections_++ == 0) {
        checkDisk();
      }
    }
  }

  void onSchedulerOutput(Received message) override {
    if (!message.isPastUse()) {
      return;
    }
    for (const auto row : message.getPastUse()) {
      const double reported = row.getAverageMib();
      const double truth = model().pastUseOf(keyOf(row));
      // Reservations add to it, and the model does not see them.
      expect(clockMayJump() || (reported + kNegligibleMib >= truth &&
                                (run.mayReserve || reported <= truth + kNegligibleMib)),
             "the past use of '{}' in {} is reported as {}, and is {}", view(row.getUser()),
             view(row.getQueue()), reported, truth);
      if (reported > 0) {
        known_[keyOf(row)] = Owned<wire::PastUse>(row);
      } else {
        known_.erase(keyOf(row));
      }
    }
  }

  // A reload may change the half-life, by which a report is aged.
  void onSchedulerSettled() override {
    if (!std::exchange(collecting_, false) || clockMayJump() || reloaded_) {
      return;
    }
    for (const auto& [key, truth] : model().pastUse) {
      const auto found = known_.find(key);
      const double kept = found == known_.end()
                              ? 0
                              : found->second->getAverageMib() *
                                    model().keptAfter(run.wallClock() - found->second->getAt());
      expect(truth <= (kept * 1.02) + kNegligibleMib, "past use of {} is known only as {}", truth,
             kept);
    }
  }

  void poll() override {
    if (run.synchronised && collections_ > 0) {
      checkDisk();
    }
  }

  void checkDisk() const {
    const auto stored = run.storedUnder("live/past-use/");
    expectEqual("the stored records of past use", stored.size(), known_.size());
    for (const Record& record : stored) {
      const auto row = record->getPastUse();
      const auto found = known_.find(keyOf(row));
      expect(found != known_.end() && found->second->getAverageMib() == row.getAverageMib() &&
                 found->second->getAt() == row.getAt(),
             "the scheduler and the disk disagree about past use in {}", view(row.getQueue()));
    }
  }

  OnAnswer judge(Who user, Received request) override {
    Owned<wire::AppRecord> before;
    if (request.isPrioritise() || request.isMove()) {
      before = run.storedApp(request.isMove() ? request.getMove().getApp()
                                              : request.getPrioritise().getApp());
    } else if (!request.isSubmit() || std::ranges::any_of(run.keysByApp, [&](const auto& entry) {
                 return entry.second == view(request.getSubmit().getKey());
               })) {
      return {};
    }
    return [this, before, who = Owned<wire::Identity>(user), isMove = request.isMove(),
            config = model().rules.config()](Received answer) {
      if (answer.isApp()) {
        const auto app = answer.getApp();
        expectEqual("a priority passes other users", app.getPassesUsers(),
                    shouldPass(Rules(*config), *who, before, app, isMove));
      }
    };
  }

  static bool shouldPass(const Rules& rules, Who who, const Owned<wire::AppRecord>& before,
                         wire::AppReport::Reader app, bool isMove) {
    const bool may = app.getPriority() != 0 && mayPassUsersUnder(rules, who, str(app.getQueue()));
    if (!before) {
      return may;
    }
    const auto was = before->getReport();
    if (isMove) {
      return was.getQueue() == app.getQueue() ? was.getPassesUsers()
                                              : may && who.getName() == app.getUser();
    }
    return was.getPriority() == app.getPriority()
               ? was.getPassesUsers() || (may && !was.hasOutcome())
               : may;
  }

  // What the present scheduler was given, or has since reported.
  std::map<Model::PastKey, Owned<wire::PastUse>> known_;
  uint64_t collections_ = 0;
  bool collecting_ = false;  // It has been asked for its changes in this step.
  bool reloaded_ = false;
};

}  // namespace

std::unique_ptr<Check> checkFairness(Run& run) {
  return std::make_unique<FairnessCheck>(run);
}

}  // namespace heddle::explorer
