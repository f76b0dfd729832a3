#include "apps/demandspike/cluster/worker.hpp"

#include <csignal>

#include <sys/prctl.h>

#include "apps/demandspike/cluster/messages.hpp"
#include "apps/demandspike/http/generator.hpp"
#include "apps/demandspike/http/probe.hpp"

namespace demandspike {
namespace {

constexpr std::chrono::milliseconds kListenInterval = 50ms;
constexpr Time kReportDelay = 20ms;  // After each second, so that most of its replies are in.
constexpr size_t kRememberedReports = 120;
constexpr size_t kRememberedBytes = 4 * kMib;

volatile std::sig_atomic_t terminated = 0;

class ClusterChannel final : public MasterChannel {
  void send(std::string_view piece) override { master_.send(piece); }
  void finish() override { master_.finish(); }
  std::optional<std::string> receive(std::chrono::milliseconds wait) override {
    return master_.receive(wait);
  }

  heddle::Worker master_;
};

Time cpuTime() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return startOf(used.tv_sec) + Time(used.tv_nsec);
}

class LoadWorker {
public:
  LoadWorker(const Plan& plan, MasterChannel& channel) : plan_(plan), channel_(channel) {}

  int run() {
    const Probe probe(plan_);
    send(encode(Hello{wallTime(), probe.problem, !probe.endpoints.empty()}));
    while (!start_ && !mustLeave()) {
      listen(kListenInterval);
    }
    if (start_) {
      generate(probe.endpoints, *start_);
    }
    // It stays until the report is out, in case a new master needs what it remembers.
    while (!mustLeave()) {
      listen(kListenInterval);
    }
    if (orphaned()) {
      return kOrphanedStatus;
    }
    if (!dismissed_) {
      channel_.finish();
    }
    return 0;
  }

private:
  void generate(const std::vector<Endpoint>& endpoints, const Start& start) {
    const Clock clock(wallStart_);
    // If the order was long on its way, catching up would be a burst that nobody planned.
    const bool stale = clock.now() - start.from > std::max<Time>(1s, plan_.maxLag);
    Generator generator(
        plan_, endpoints, clock, start.share,
        Pacer(plan_.shape, start.share, stale ? clock.now() : start.from, start.done));
    const Time cpuBefore = cpuTime();
    const auto report = [&](Progress::Stage stage) {
      remember(encode(Progress{reports_++, stage, clock.now(), generator.settledBefore(),
                               cpuTime() - cpuBefore, generator.takeMeasurements()}));
      send(remembered_.back());
    };
    Time reportAt = startOf(secondOf(start.from) + 1) + kReportDelay;
    while (!generator.done() && !stopped_ && !mustLeave()) {
      if (clock.now() >= reportAt) {
        report(Progress::Stage::kRunning);
        reportAt = startOf(secondOf(clock.now()) + 1) + kReportDelay;
      }
      generator.runUntil(std::min(reportAt, clock.now() + kListenInterval));
      listen(0ms);
    }
    const bool completed = generator.done();
    generator.stop();
    report(completed ? Progress::Stage::kCompleted : Progress::Stage::kStopped);
  }

  void listen(std::chrono::milliseconds wait) {
    for (auto piece = channel_.receive(wait); piece; piece = channel_.receive(0ms)) {
      sinceHeard_ = Clock();
      if (const auto message = reassembler_.add(*piece)) {
        std::visit([this](const auto& body) { handle(body); }, decodeToWorker(*message));
      }
      if (dismissed_) {
        return;
      }
    }
  }

  void handle(Order order) {
    stopped_ = stopped_ || order == Order::kStop;
    dismissed_ = order == Order::kLeave;
    if (order == Order::kSendHistory) {
      send(encode(History{checkpoint_, {remembered_.begin(), remembered_.end()}}));
    }
  }

  void handle(const Start& start) {
    if (!start_) {
      start_ = start;
      wallStart_ = start.wallStartHere(wallTime());
    }
  }

  void handle(const Checkpoint& checkpoint) { checkpoint_ = checkpoint; }

  // Keeps enough reports for the latest possible new master to reach back past the last checkpoint.
  void remember(std::string progress) {
    rememberedBytes_ += remembered_.emplace_back(std::move(progress)).size();
    const size_t most = kRememberedReports + secondOf(plan_.orphanTimeout);
    while (remembered_.size() > (rememberedBytes_ > kRememberedBytes ? 1 : most)) {
      rememberedBytes_ -= remembered_.front().size();
      remembered_.pop_front();
    }
  }

  void send(std::string_view message) {
    for (const std::string& piece : piecesOf(message)) {
      channel_.send(piece);
    }
  }

  [[nodiscard]] bool orphaned() const { return sinceHeard_.now() > plan_.orphanTimeout; }
  [[nodiscard]] bool mustLeave() const { return terminated != 0 || dismissed_ || orphaned(); }

  const Plan& plan_;
  MasterChannel& channel_;
  Reassembler reassembler_;
  Clock sinceHeard_;
  std::optional<Start> start_;
  Time wallStart_{};
  bool stopped_ = false;
  bool dismissed_ = false;

  uint64_t reports_ = 0;
  Checkpoint checkpoint_;
  std::deque<std::string> remembered_;
  size_t rememberedBytes_ = 0;
};

}  // namespace

std::unique_ptr<MasterChannel> channelThroughCluster() {
  return std::make_unique<ClusterChannel>();
}

int runWorker(const Plan& plan, MasterChannel& channel) {
  std::ignore = std::signal(SIGTERM, [](int /*signal*/) { terminated = 1; });
  heddle::raiseDescriptorLimit();
  prctl(PR_SET_TIMERSLACK, 1000);  // Nanoseconds. The usual 50 µs would be counted as latency.
  return LoadWorker(plan, channel).run();
}

}  // namespace demandspike
