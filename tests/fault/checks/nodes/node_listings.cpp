// A node's listing has the containers that are placed there, and no details of other users'.
#include <set>
#include <string>

#include "actors/model/limits.hpp"
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class NodeListingCheck final : public Check {
public:
  using Check::Check;

private:
  OnAnswer judge(Who user, Received request) override {
    if (!request.isListNodeContainers()) {
      return {};
    }
    if (user.getReadOnly()) {
      return refused("it is read-only", kForbidden);
    }
    const std::string node = str(request.getListNodeContainers().getNode());
    if (!run.stored(keys::node(node))) {
      return refused("there is no such node", kNotFound);
    }
    const bool exact = run.calm;
    std::set<ContainerId> placed;
    for (const auto& [id, allocation] : model().allocations) {
      if (view(allocation.container->getNode()) == node && placed.size() < limits::kPageItems) {
        placed.insert(id);
      }
    }
    return answered(wire::Message::CONTAINERS, [this, exact, placed, isAdmin = user.getAdmin(),
                                                caller = str(user.getName())](Received answer) {
      std::set<ContainerId> given;
      for (const auto report : answer.getContainers()) {
        const ContainerId id = *given.insert(ContainerId::of(report)).first;
        expect(isAdmin || run.workOf(id.app.number).user == caller ||
                   (report.getTask() < 0 && report.getContainer().getTimeLimitMs() == 0 &&
                    report.getContainer().getPriority() == 0 &&
                    report.getContainer().getGangSize() == 0),
               "{} was shown the details of another user's container", caller);
      }
      if (exact) {
        expectEqual("a node's containers", given, placed);
      }
    });
  }
};

}  // namespace

std::unique_ptr<Check> checkNodeListings(Run& run) {
  return std::make_unique<NodeListingCheck>(run);
}

}  // namespace heddle::explorer
