#pragma once

#include <array>

#include <capnp/dynamic.h>

#include "actors/scheduler/explain/audit.hpp"
#include "tests/scheduling.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {

// A scheduler whose tasks run for a time and end, and whose applications behave as batches do: they
// ask again for what is preempted, and a gang that loses one task loses all.
class BusyCluster {
public:
  using Millis = scheduler::Millis;

  struct Work {
    std::string user;
    std::string queue;
    std::vector<Owned<wire::Ask>> asks;  // The one for any node is last.
    Millis lasts = scheduler::kNever / 2;
    int32_t priority = 0;
    std::vector<std::string> avoid{};
  };

  explicit BusyCluster(const std::string& toml)
      : engine(testing::configOf(toml)->getPolicy(), 1, decisions_) {
    log = toml;
  }

  void addNodes(int64_t count, const Resources& size) {
    for (; count > 0; --count) {
      const size_t number = engine.ledger().nodes().size() + 1;
      engine.offer(
          *testing::nodeOffer(fmt::format("n{}", number), fmt::format("r{}", number / 2), size));
      log += fmt::format("n{}: {}\n", number, size.text());
    }
  }

  [[nodiscard]] Owned<wire::AdmitAttempt> attemptFor(const Work& work) const {
    return testing::attemptOf(static_cast<uint32_t>(work_.size() + 1), work.user, work.queue,
                              work.priority);
  }

  scheduler::App& submit(const Work& work) {
    scheduler::App& app = engine.admit(*attemptFor(work));
    work_.push_back(work);
    engine.avoid(app, work.avoid);
    log += fmt::format("at {}, {} of {} in {}, priority {}, lasting {}:\n", engine.now(),
                       app.id.number, work.user, work.queue, work.priority, work.lasts);
    for (const auto& ask : work.asks) {
      engine.ask(app, *ask);
      log += fmt::format("  {}\n", kj::str(*ask).cStr());
    }
    engine.schedule();
    noteDecisions();
    return app;
  }

  void pass(Millis time, Millis step = 250) {
    for (const Millis end = engine.now() + time; engine.now() < end;) {
      engine.setTime(engine.now() + step);
      while (!ends_.empty() && ends_.begin()->first <= engine.now()) {
        finish(ends_.extract(ends_.begin()).mapped(), false);
      }
      engine.tick();
      noteDecisions();
    }
  }

  [[nodiscard]] size_t warnings() const { return decisions_.warned.size(); }

  bool stopsWhenWarned = true;
  std::string log;

private:
  void noteDecisions() {
    while (placements_ < decisions_.placed.size() || warnings_ < warnings() ||
           !decisions_.preempted.empty()) {
      for (; placements_ < decisions_.placed.size(); ++placements_) {
        const ContainerId& id = decisions_.placed[placements_];
        ends_.emplace(engine.now() + work_.at(id.app.number - 1).lasts, id);
      }
      for (; warnings_ < warnings(); ++warnings_) {
        log +=
            fmt::format("at {}, {} is warned\n", engine.now(), decisions_.warned[warnings_].text());
        if (stopsWhenWarned) {
          finish(decisions_.warned[warnings_], true);
        }
      }
      for (const ContainerId& id : std::exchange(decisions_.preempted, {})) {
        finish(id, true);
      }
      engine.schedule();
    }
  }

  void finish(const ContainerId& id, bool runsAgain) {
    if (engine.ledger().find(id) == nullptr) {
      return;
    }
    scheduler::App& app = *engine.find(id.app);
    const auto& wanted = work_.at(id.app.number - 1).asks.back();
    engine.free(id);
    if (wanted->getGang() && runsAgain) {
      while (!app.allocations.empty()) {
        engine.free(ContainerId(app.allocations.back()->id));
      }
      engine.ask(app, *wanted);
    } else if (runsAgain) {
      const int64_t waiting = app.asks.begin()->second->count;
      engine.ask(app, *wanted.with([&](auto out) { out.setCount(waiting + 1); }));
    }
  }

  testing::Decisions decisions_;
  std::vector<Work> work_;
  std::multimap<Millis, ContainerId> ends_;
  size_t placements_ = 0;
  size_t warnings_ = 0;

public:
  scheduler::Engine engine;
};

// The leaves a.a, a.b and b, with settings of every kind.
inline std::string drawQueueTree() {
  std::string toml = fmt::format("preemption.grace = '{}s'\n", pick(1, 3));
  const auto set = [&](const std::string& path, const char* key, const auto& value) {
    toml += fmt::format("queues.'{}'.{} = {}\n", path, key, value);
  };
  for (const std::string parent : {"root", "a"}) {
    const bool fair = pick(0, 3) == 0;
    const int64_t first = pick(1, 19) * 5;
    set(parent, "share_by", fair ? "'drf'" : "'guarantee'");
    set(parent, "weigh_history", pick(0, 3) == 0);
    for (const auto& [name, percent] : {std::pair("a", first), {"b", 100 - first}}) {
      const std::string path = (parent == "a" ? "a." : "") + std::string(name);
      set(path, fair ? "weight" : "guarantee",
          fmt::format("{1}{0}{2}", percent, fair ? "" : "'", fair ? "" : "%'"));
      set(path, "priority", pick(0, 5) / 5);
      set(path, "max", fmt::format("'{}%'", pick(0, 3) > 0 ? 100 : pick(percent, 100)));
      set(path, "order", std::array{"'fifo'", "'drf'", "'users'"}.at(pick(0, 2)));
      set(path, "min_user_share", pick(0, 2) > 0 ? "'100%'" : "'25%'");
      set(path, "user_limit_factor", pick(0, 5) > 0 ? "'none'" : "0.7");
      set(path, "preemptable", pick(0, 7) > 0);
    }
  }
  return toml;
}

}  // namespace heddle::unit
