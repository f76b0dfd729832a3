// Usage: paced-master RATE SECONDS
// Asks for containers at a steady rate, whether or not the manager keeps up, and runs `true` in
// each. Prints JSON: the milliseconds from when an ask was due until its grant, and the total time.

#include <iostream>

#include <nlohmann/json.hpp>

#include "actors/appmaster/session.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/client/connection/wire_client.hpp"
#include "runtime/os/logging.hpp"
#include "tests/bench/phased_host.hpp"

namespace heddle::bench {
namespace {

using namespace std::chrono_literals;

// Each millisecond's containers are one ask, whose request id is that millisecond.
class PacedMaster final : public MasterSession {
public:
  PacedMaster(Context& context, AppId app, uint64_t rate, uint64_t seconds)
      : MasterSession(context, app), rate_(rate), steps_(1000 * seconds) {}

private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double elapsedMs() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }
  [[nodiscard]] uint64_t dueBefore(uint64_t step) const { return step * rate_ / 1000; }

  void receive(Address from, Received message) override {
    if (!message.isTick()) {
      MasterSession::receive(from, message);
      return;
    }
    context().tickAfter(1ms);
    for (; static_cast<double>(step_) <= elapsedMs(); ++step_) {
      if (step_ % 1000 == 0) {
        manager().tick();
      }
      if (step_ < steps_) {
        tell([&](Draft out) {
          auto ask = out.initAsk();
          ask.setRequestId(step_);
          ask.setCount(dueBefore(step_ + 1) - dueBefore(step_));
          Resources{1000, 1024}.write(ask.initSize());
        });
      }
    }
  }

  void onRegistered(uint32_t /*attempt*/) override {
    require(step_ == 0, "the manager dropped the connection");
    start_ = Clock::now();
    context().tickAfter(1ms);
  }

  void onGranted(wire::Grant::Reader grant) override {
    waits_.push_back(elapsedMs() - static_cast<double>(grant.getContainer().getRequestId()));
    launch(grant, {{"true"}});
  }

  void onEnded(wire::ContainerReport::Reader report) override {
    require(Exit::from(report.getExit()).succeeded(), Exit::from(report.getExit()).text());
    if (++ended_ < dueBefore(steps_)) {
      return;
    }
    require(waits_.size() == ended_, "more was granted than was asked for");
    std::ranges::sort(waits_);
    std::cout << nlohmann::json{{"containers", ended_},
                                {"seconds", elapsedMs() / 1000},
                                {"p50", waits_[ended_ / 2]},
                                {"p99", waits_[ended_ * 99 / 100]},
                                {"max", waits_.back()}}
              << '\n';
    finish(true, 0, "");
  }

  void onOther(Received message) override {
    require(!message.isAskRefused(), "an ask was refused");
    if (message.isDismissed()) {
      context().exit(finishing() ? 0 : 1);
    }
  }

  void onGangBroken() override {}
  void onInherited(wire::Container::Reader /*container*/) override {}

  void require(bool holds, const std::string& otherwise) {
    if (!holds) {
      context().log(Level::kError, otherwise);
      context().exit(1);
    }
  }

  uint64_t rate_;
  uint64_t steps_;
  uint64_t step_ = 0;
  uint64_t ended_ = 0;
  Clock::time_point start_;
  std::vector<double> waits_;
};

int run(uint64_t rate, uint64_t seconds) {
  startLogging("warning", "");
  WireClient client;
  const AppId app =
      AppId::from(client.submit({.master = wire::MasterKind::UNMANAGED, .name = "paced"})->getId());
  PhasedHost host(client.loop());
  host.start<PacedMaster>(app, rate, seconds);
  host.keepAttached(
      [&] { return dialAsUser(client.loop(), client.home(), ConnectionKind::kControl); },
      wire::Role::MANAGER);
  auto exited = kj::newPromiseAndFulfiller<int>();
  host.onExit = [&](int status) { exited.fulfiller->fulfill(int{status}); };
  return client.loop().wait(std::move(exited.promise));
}

}  // namespace
}  // namespace heddle::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  return heddle::bench::run(std::stoul(words.at(1)), std::stoul(words.at(2)));
}
