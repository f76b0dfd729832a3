#include <algorithm>

#include <sys/eventfd.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "runtime/node/limits/isolator.hpp"
#include "runtime/os/process.hpp"

namespace heddle {
namespace {

// Making a cgroup halves the launch rate, so one serves again if its container was this small,
constexpr uint64_t kReusablePeakBytes = 4 * limits::kMib;
// and left no more than this charged to it.
constexpr uint64_t kMostLeftoverBytes = limits::kMib;
// The kernel charges a cgroup this much at a time, and the next container uses up the remainder.
constexpr uint64_t kChargeStepBytes = 256 * limits::kKib;

// One cgroup, with its files kept open.
class Cell {
public:
  Cell(Cgroup place, const Allowance& allowance) : place_(std::move(place)) {
    try {
      place_.create();
      place_.unified ? setUpV2(allowance) : setUpV1(allowance);
      writeCgroupFile(place_.pids / "pids.max", std::to_string(allowance.processes));
      refusedForks_ = openFile(place_.pids / "pids.events", O_RDONLY);
    } catch (const Error&) {
      std::ranges::for_each(place_.folders(), removeCgroup);
      throw;
    }
  }
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell() noexcept { std::ranges::for_each(place_.folders(), removeCgroup); }

  [[nodiscard]] Entrance entrance() const {
    return place_.unified ? Entrance{doors_.front()} : Entrance{-1, {doors_.begin(), doors_.end()}};
  }
  // With the cache of files. Linux keeps none in v2 before 5.19.
  [[nodiscard]] std::optional<uint64_t> peakBytes() const {
    return peak_.get() < 0 ? std::nullopt : std::optional(numberAfter(contents(peak_), ""));
  }
  // To what it holds now. Linux cannot in v2 before 6.12.
  [[nodiscard]] bool resetPeak() const { return pwrite(peak_, "0", 1, 0) == 1; }
  [[nodiscard]] uint64_t cpuMicros() const {
    return place_.unified ? numberAfter(contents(cpuTime_), "usage_usec ")
                          : numberAfter(contents(cpuTime_), "") / 1000;
  }
  [[nodiscard]] bool killedForMemory() const {
    return numberAfter(contents(memoryEvents_), "oom_kill ") > 0;
  }
  [[nodiscard]] bool refusedAFork() const {
    return numberAfter(contents(refusedForks_), "max ") > 0;
  }

  struct Memory {
    uint64_t held;
    uint64_t cached;
  };
  [[nodiscard]] Memory memory() const {
    const std::string stat = contents(openFile(place_.memory / "memory.stat", O_RDONLY));
    const bool v2 = place_.unified;
    const uint64_t shared = numberAfter(stat, v2 ? "shmem " : "total_shmem ");
    const uint64_t files = numberAfter(stat, v2 ? "file " : "total_cache ");  // With the shared.
    return {numberAfter(stat, v2 ? "anon " : "total_rss ") + shared,
            files - std::min(files, shared)};
  }

  // v1 kills only the largest process, and sounds this just before, so that we can end the rest.
  [[nodiscard]] int alarm() const { return alarm_; }

  void forbidForks() const { writeCgroupFile(place_.pids / "pids.max", "0"); }

private:
  static constexpr int64_t kPeriodMicros = 100'000;

  static std::string contents(int file) {
    std::array<char, 8 * limits::kKib> text;
    return {text.data(),
            static_cast<size_t>(check(pread(file, text.data(), text.size(), 0), "read a cgroup"))};
  }

  static int64_t quotaMicros(const Allowance& allowance) {
    return std::max<int64_t>(1000, allowance.milliCores * kPeriodMicros / 1000);
  }

  // Only a kernel that accounts for swap has the file.
  void limitSwap(const char* file, uint64_t bytes) const {
    if (std::filesystem::exists(place_.memory / file)) {
      writeCgroupFile(place_.memory / file, std::to_string(bytes));
    }
  }

  void setUpV2(const Allowance& allowance) {
    const Path& folder = place_.memory;
    writeCgroupFile(folder / "memory.max", std::to_string(allowance.memoryBytes));
    limitSwap("memory.swap.max", 0);
    writeCgroupFile(folder / "memory.oom.group", "1");
    writeCgroupFile(folder / "cpu.weight",
                    std::to_string(std::clamp<int64_t>(allowance.milliCores / 10, 1, 10'000)));
    if (allowance.capsCores) {
      writeCgroupFile(folder / "cpu.max",
                      fmt::format("{} {}", quotaMicros(allowance), kPeriodMicros));
    }
    doors_.push_back(openFile(folder, O_RDONLY));
    for (const int access : {O_RDWR, O_RDONLY}) {
      if (peak_.get() < 0) {
        peak_ = Fd(::open((folder / "memory.peak").c_str(), access | O_CLOEXEC));
      }
    }
    cpuTime_ = openFile(folder / "cpu.stat", O_RDONLY);
    memoryEvents_ = openFile(folder / "memory.events", O_RDONLY);
  }

  void setUpV1(const Allowance& allowance) {
    writeCgroupFile(place_.memory / "memory.limit_in_bytes", std::to_string(allowance.memoryBytes));
    limitSwap("memory.memsw.limit_in_bytes", allowance.memoryBytes);
    writeCgroupFile(place_.memory / "memory.swappiness", "0");
    writeCgroupFile(
        place_.cpu / "cpu.shares",
        std::to_string(std::clamp<int64_t>(allowance.milliCores * 1024 / 1000, 2, 262'144)));
    if (allowance.capsCores) {
      writeCgroupFile(place_.cpu / "cpu.cfs_period_us", std::to_string(kPeriodMicros));
      writeCgroupFile(place_.cpu / "cpu.cfs_quota_us", std::to_string(quotaMicros(allowance)));
    }
    for (const Path& folder : place_.folders()) {
      doors_.push_back(openFile(folder / "tasks", O_WRONLY));
    }
    peak_ = openFile(place_.memory / "memory.max_usage_in_bytes", O_RDWR);
    cpuTime_ = openFile(place_.cpuTime / "cpuacct.usage", O_RDONLY);
    memoryEvents_ = openFile(place_.memory / "memory.oom_control", O_RDONLY);
    alarm_ = Fd(check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd"));
    writeCgroupFile(place_.memory / "cgroup.event_control",
                    fmt::format("{} {}", alarm_.get(), memoryEvents_.get()));
  }

  Cgroup place_;
  std::vector<Fd> doors_;
  Fd peak_;
  Fd cpuTime_;
  Fd memoryEvents_;
  Fd refusedForks_;
  Fd alarm_;
};

class CgroupIsolator final : public Isolator {
public:
  explicit CgroupIsolator(Cgroup parent) : parent_(std::move(parent)) {}

  Entrance open(const Allowance& allowance) override {
    if (!cell_ || allowance != allowance_ || !restartCounts()) {
      cell_.reset();
      cell_.emplace(parent_.child(fmt::format("{}-{}", getpid(), ++cellsMade_)), allowance);
      earlierCpuMicros_ = 0;
      earlierBytes_ = 0;
    }
    allowance_ = allowance;
    mostCached_ = 0;
    forksForbidden_ = false;
    return cell_->entrance();
  }

  std::optional<Exit> sample(const Reaped& reaped, Usage& usage) override {
    const auto memory = cell_->memory();
    mostCached_ = std::max(mostCached_, memory.cached);
    // The kernel's peak catches what falls between samples, but counts the cache. Each of these is
    // a floor under the peak without it.
    const auto peak = cell_->peakBytes();
    usage.memoryBytes = memory.held;
    const uint64_t notHeld = std::max(mostCached_, earlierBytes_);
    usage.peakBytes = std::max({usage.peakBytes, memory.held,
                                peak.value_or(0) - std::min(peak.value_or(0), notHeld),
                                std::min(reaped.largestBytes, peak.value_or(UINT64_MAX))});
    usage.cpuMicros = cell_->cpuMicros() - earlierCpuMicros_;
    // The alarm also sounds when a cgroup above this one is full.
    eventfd_t alarms = 0;
    const bool doomed = eventfd_read(cell_->alarm(), &alarms) == 0 &&
                        memory.held >= allowance_.memoryBytes / 100 * 90;
    if (!doomed && !cell_->killedForMemory()) {
      return std::nullopt;
    }
    if (peak.value_or(UINT64_MAX) < allowance_.memoryBytes / 100 * 95) {
      return Exit::imposed(wire::ExitReason::OUT_OF_MEMORY,
                           "its node ran out of memory; give the node a smaller --memory");
    }
    usage.peakBytes = allowance_.memoryBytes;
    return outOfMemory(usage.peakBytes, allowance_);
  }

  void close(const Reaped& reaped, Usage& usage, Exit& exit) override {
    const bool refusedAFork = !forksForbidden_ && cell_->refusedAFork();
    const uint64_t peak = cell_->peakBytes().value_or(UINT64_MAX);
    if (peak <= kReusablePeakBytes && !forksForbidden_ && !refusedAFork &&
        !cell_->killedForMemory()) {
      usage.peakBytes = peak - std::min(peak, earlierBytes_);
      usage.cpuMicros = cell_->cpuMicros() - earlierCpuMicros_;
      return;
    }
    const auto broken = sample(reaped, usage);
    if (usage.peakBytes == 0) {
      usage.peakBytes = reaped.touchedBytes;  // There was no sample, and the kernel kept no peak.
    }
    cell_.reset();
    if (exit.reason != wire::ExitReason::EXITED && exit.reason != wire::ExitReason::SIGNALLED &&
        exit.reason != wire::ExitReason::LAUNCH_FAILED) {
      return;  // It had been told to stop.
    }
    if (broken) {
      exit = *broken;
    } else if (refusedAFork && !exit.succeeded()) {
      exit.diagnostics =
          fmt::format("it had reached its limit of {} processes and threads (node.processes)",
                      allowance_.processes);
    }
  }

  [[nodiscard]] int alarm() const override { return cell_ ? cell_->alarm() : -1; }

  void forbidForks() override {
    if (cell_ && !std::exchange(forksForbidden_, true)) {
      cell_->forbidForks();
    }
  }

  [[nodiscard]] std::chrono::milliseconds samplePause() const override {
    return std::chrono::milliseconds(500);
  }

private:
  // False if the next container's figures could not be told from the last one's.
  bool restartCounts() {
    if (!cell_->resetPeak()) {
      return false;
    }
    const uint64_t leftover = cell_->peakBytes().value_or(UINT64_MAX);
    earlierBytes_ = leftover - std::min(leftover, kChargeStepBytes);
    earlierCpuMicros_ = cell_->cpuMicros();
    return leftover <= kMostLeftoverBytes;
  }

  Cgroup parent_;
  std::optional<Cell> cell_;
  uint64_t cellsMade_ = 0;
  Allowance allowance_;
  uint64_t earlierCpuMicros_ = 0;
  uint64_t earlierBytes_ = 0;
  uint64_t mostCached_ = 0;
  bool forksForbidden_ = false;
};

}  // namespace

std::unique_ptr<Isolator> cgroupIsolator(Cgroup parent) {
  return std::make_unique<CgroupIsolator>(std::move(parent));
}

void removeCgroupsOf(pid_t shepherd, const Cgroup& parent) {
  for (const Path& folder : parent.folders()) {
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator(folder, gone)) {
      if (entry.path().filename().string().starts_with(fmt::format("{}-", shepherd))) {
        removeCgroup(entry.path());
      }
    }
  }
}

}  // namespace heddle
