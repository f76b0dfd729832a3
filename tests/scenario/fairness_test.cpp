#include "actors/model/store_keys.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

// Of the one user who has an application in the one leaf.
double pastShareOfUser(Cluster& cluster) {
  const Message answer = cluster.call(Message::build([](Draft out) { out.setListQueues(); }));
  return answer->getQueues()[1].getUsers()[0].getPastShare();
}

}  // namespace

TEST_CASE("past use outlasts a restart, decays during it, and is erased when nothing is left") {
  Cluster cluster({.config = "scheduling.half_life = \"20s\""});
  const auto isStored = [&](const AppId& app) {
    const std::string user = str(cluster.status(app)->getUser());
    return static_cast<bool>(cluster.disk().get(keys::pastUse("", "default", user)));
  };
  cluster.await(cluster.submit(batch(6, "sleep 20s")));
  cluster.runFor(10s);
  restartManager(cluster, 10s);
  const AppId later = cluster.submit(batch(1, "sleep 1s"));
  cluster.runFor(100ms);
  const double share = pastShareOfUser(cluster);
  CHECK(share > 0.22);
  CHECK(share < 0.26);
  CHECK(isStored(later));
  cluster.runFor(9min);
  CHECK_FALSE(isStored(later));
}

}  // namespace heddle::story
