// A full history costs only its heaviest users their applications, oldest first, and each loss is
// noted for its user.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class SharedHistoryCheck final : public Check {
public:
  using Check::Check;

private:
  struct Finished {
    std::string user;
    uint64_t at = 0;
  };

  void onStored(wire::Change::Reader change) override {
    if (change.isPut() && change.getPut().isApp()) {
      const auto report = change.getPut().getApp().getReport();
      apps_[report.getId().getNumber()] = {str(report.getUser()), report.getFinishedAt()};
    }
  }

  void atRest() override {
    if (!run.aged || run.plan.restore) {
      return;
    }
    if (run.leapt) {
      expect(run.storedUnder(keys::trimmedHistory("")).empty(),
             "a note of trimmed history has outlasted a hundred days");
      return;
    }
    std::map<std::string, std::vector<uint32_t>> kept;
    std::map<std::string, std::vector<uint32_t>> lost;
    for (const auto& [number, app] : apps_) {
      (run.storedApp(number) ? kept : lost)[app.user].push_back(number);
    }
    size_t mostKept = 0;
    for (const auto& [user, numbers] : kept) {
      mostKept = std::max(mostKept, numbers.size());
    }
    for (const auto& [user, numbers] : lost) {
      expect(kept[user].size() + 1 >= mostKept, "{} lost history, though another keeps more", user);
      checkLosses(user, numbers, kept[user]);
    }
    expectEqual("users with a note of trimmed history",
                run.storedUnder(keys::trimmedHistory("")).size(), lost.size());
  }

  void checkLosses(const std::string& user, const std::vector<uint32_t>& lost,
                   const std::vector<uint32_t>& kept) const {
    for (const uint32_t gone : lost) {
      for (const uint32_t other : kept) {
        expect(apps_.at(gone).at <= apps_.at(other).at,
               "application {} was pruned before its user's older {}", gone, other);
      }
    }
    const Record record = run.stored(keys::trimmedHistory(user));
    const auto note = record->getTrimmedHistory();
    expectEqual("the applications that a user is told that they lost", note.getCount(),
                lost.size());
    expectEqual("the first of those", note.getFirstApp(), lost.front());
    expectEqual("the last of those", note.getLastApp(), lost.back());
  }

  std::map<uint32_t, Finished> apps_;  // As last stored, even once pruned.
};

}  // namespace

std::unique_ptr<Check> checkSharedHistory(Run& run) {
  return std::make_unique<SharedHistoryCheck>(run);
}

}  // namespace heddle::explorer
