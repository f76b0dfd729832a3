#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("a master that asks for quick ticks gets them, and still keeps its attempt alive") {
  struct Hasty final : Master {
    int ticks = 0;

    [[nodiscard]] std::chrono::milliseconds tickInterval() const override { return 30ms; }
    void onTick(Application& /*app*/) override { ++ticks; }
    void onStart(Application& /*app*/) override {}
    void onAllocated(Application& /*app*/, const Container& /*container*/) override {}
    void onCompleted(Application& /*app*/, const Container& /*container*/) override {}
    void onFailed(Application& /*app*/, const Container& /*container*/,
                  const Exit& /*exit*/) override {}
  };
  Cluster cluster({.nodes = 1});
  const auto master = std::make_shared<Hasty>();
  cluster.submitUnmanaged(master);
  cluster.runFor(90s);
  CHECK(master->ticks == doctest::Approx(3000).epsilon(0.02));
}

}  // namespace heddle::story
