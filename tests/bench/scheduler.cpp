// Placements a second of the scheduler actor alone, messages included, on one core.
//   scheduler-bench NODES PERCENT     PERCENT is the demand, as a share of the cluster's cores.
//   scheduler-bench NODES PERCENT USERS     So many users share the one default queue.
#include "actors/scheduler/scheduler.hpp"

#include <iostream>
#include <random>

#include "actors/model/error.hpp"
#include "actors/scheduler/explain/audit.hpp"
#include "runtime/client/terminal.hpp"
#include "tests/scheduling.hpp"

namespace heddle::testing {
namespace {

constexpr int kFanOut = 10;  // Three levels of it make a thousand leaves.
constexpr uint32_t kApps = 10'000;
constexpr size_t kNodesPerRack = 40;
constexpr size_t kEndsPerBatch = 100;
constexpr size_t kPlacements = 2'000'000;
constexpr double kCollectionMs = 5000;   // Of past use, as by the manager.
constexpr double kTargetRate = 250'000;  // Virtual time passes as it would at this rate.

std::string thousandQueues() {
  std::string toml;
  const std::function<void(const std::string&, int)> add = [&](const std::string& prefix,
                                                               int depth) {
    for (int child = 0; child < kFanOut; ++child) {
      const std::string path = prefix + "q" + std::to_string(child);
      toml += fmt::format("[queues.\"{}\"]\nweight = 1\norder = \"{}\"\n", path,
                          child % 2 == 0 ? "fifo" : "drf");
      toml += depth == 3 ? "max = \"50%\"\nmin_user_share = \"50%\"\n" : "";
      if (depth < 3) {
        add(path + ".", depth + 1);
      }
    }
  };
  add("", 1);
  return toml;
}

class Bench final : public Context {
public:
  // With no `users`, three share each of a thousand queues.
  Bench(size_t nodes, double demand, size_t users)
      : scheduler_(*this, 1, configOf(users > 0 ? "" : thousandQueues())->getPolicy()) {
    for (size_t node = 0; node < nodes; ++node) {
      tell([&](Draft out) {
        out.setOfferNode(*nodeOffer(hostName(node), rackName(node), {32'000, 131'072}));
      });
    }
    for (uint32_t number = 0; number < kApps; ++number) {
      const uint32_t leaf = number % 1000;
      const std::string user = fmt::format("u{}", number % (users > 0 ? users : 3));
      const std::string queue =
          users > 0 ? "default" : fmt::format("q{}.q{}.q{}", leaf / 100, leaf / 10 % 10, leaf % 10);
      tell([&](Draft out) { out.setAdmitAttempt(*attemptOf(number, user, queue)); });
      const int64_t cores = int64_t{1} << (random_() % 3);
      App& app = apps_.emplace_back(
          App{{1000 * cores, cores * 1024 * static_cast<int64_t>(1 + (random_() % 5))},
              random_() % 10,
              random_() % nodes});
      app.wanted = std::llround(demand * 32 * static_cast<double>(nodes) / kApps /
                                static_cast<double>(cores));
      ask(number);
    }
    for (int round = 0; round < 30; ++round) {
      nowMs_ += 100;
      flush();
    }
  }

  double run() {
    placements_ = 0;
    busy_ = {};
    while (placements_ < kPlacements) {
      for (size_t end = 0; end < kEndsPerBatch; ++end) {
        std::swap(running_[random_() % running_.size()], running_.back());
        finish(running_.back());
        running_.pop_back();
      }
      nowMs_ += 1000 * kEndsPerBatch / kTargetRate;
      flush();
    }
    if (const std::string problem = audit(scheduler_.engine());
        !problem.empty() || scheduler_.engine().ledger().containers() != running_.size()) {
      throw Error("the scheduler's books are wrong: {}", problem);
    }
    return static_cast<double>(placements_) / busy_.count();
  }

  [[nodiscard]] double fullness() const {
    const auto& partition = scheduler_.engine().partitions().front();
    return 100.0 * static_cast<double>(partition.root->used[0] - partition.root->reserved[0]) /
           static_cast<double>(partition.total[0]);
  }

private:
  struct App {
    Resources size;
    size_t locality;  // Of ten: three prefer a host, and one a rack.
    size_t node;
    uint32_t wanted = 0;
  };

  static std::string hostName(size_t node) { return fmt::format("node-{}", node); }
  static std::string rackName(size_t node) { return fmt::format("rack-{}", node / kNodesPerRack); }

  template <class Fill>
  void tell(const Fill& fill) {
    exchange_.send(Address::kScheduler, fill);
  }

  void ask(uint32_t number) {
    const App& app = apps_[number];
    const auto total = askOf(app.size, app.wanted);
    for (const auto& wanted :
         {app.locality < 3 ? onHost(total, hostName(app.node)) : Owned<wire::Ask>(),
          app.locality < 4 ? inRack(total, rackName(app.node)) : Owned<wire::Ask>(), total}) {
      if (wanted) {
        tell([&](Draft out) {
          out.initAppAsk().initApp().setNumber(number);
          out.getAppAsk().setAsk(*wanted);
        });
      }
    }
  }

  void finish(const ContainerId& id) {
    tell([&](Draft out) { id.write(out.initFree()); });
    ++apps_[id.app.number].wanted;
    ask(id.app.number);
  }

  // Only the scheduler's own work is timed.
  void flush() {
    if (nowMs_ >= collectAt_) {
      collectAt_ += kCollectionMs;
      tell([](Draft out) { out.setCollectPastUse(); });
    }
    std::vector<Message> inbox;
    exchange_.flush([&](Address, Message batch) { inbox.push_back(std::move(batch)); });
    if (nowMs_ >= tickAt_) {
      tickAt_ = HUGE_VAL;
      inbox.push_back(Message::build([](Draft out) { out.setTick(); }));
    }
    const auto start = std::chrono::steady_clock::now();
    for (const Message& message : inbox) {
      scheduler_.deliver(Address::kMain, *message);
    }
    scheduler_.settle();
    busy_ += std::chrono::steady_clock::now() - start;
    for (const Message& batch : std::exchange(outbox_, {})) {
      for (const auto message : batch->getBatch().getMessages()) {
        if (message.isPlaced()) {
          --apps_[running_.emplace_back(ContainerId::of(message.getPlaced())).app.number].wanted;
          ++placements_;
        }
      }
    }
  }

  [[nodiscard]] uint64_t now() const override { return static_cast<uint64_t>(nowMs_); }
  void transmit(Address /*to*/, Message message) override { outbox_.push_back(std::move(message)); }
  void tickAfter(std::chrono::milliseconds delay) override {
    tickAt_ = nowMs_ + static_cast<double>(delay.count());
  }
  Address spawn(std::string /*name*/, Owned<wire::Identity> /*who*/,
                ActorFactory /*create*/) override {
    return Address::kNobody;
  }
  void log(Level /*level*/, const std::string& /*text*/) override {}
  void exit(int /*status*/) override {}

  double nowMs_ = 0;
  double tickAt_ = HUGE_VAL;
  double collectAt_ = kCollectionMs;
  scheduler::Scheduler scheduler_;
  Exchange exchange_;
  std::mt19937_64 random_{1};
  std::vector<App> apps_;
  std::vector<ContainerId> running_;
  std::vector<Message> outbox_;
  size_t placements_ = 0;
  std::chrono::duration<double> busy_{};
};

}  // namespace
}  // namespace heddle::testing

int main(int argc, char** argv) {
  return heddle::Terminal("scheduler-bench").guard([&] {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    heddle::testing::Bench bench(std::stoul(arguments.at(0)), std::stod(arguments.at(1)) / 100,
                                 arguments.size() > 2 ? std::stoul(arguments[2]) : 0);
    const double rate = bench.run();
    std::cout << fmt::format("{:.0f} placements a second, {:.0f}% full\n", rate, bench.fullness());
    return 0;
  });
}
