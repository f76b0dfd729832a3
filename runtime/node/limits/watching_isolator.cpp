#include <unistd.h>

#include <absl/strings/numbers.h>

#include "actors/model/text.hpp"
#include "runtime/node/limits/isolator.hpp"
#include "runtime/os/process.hpp"

namespace heddle {
namespace {

class WatchingIsolator final : public Isolator {
public:
  Entrance open(const Allowance& allowance) override {
    allowance_ = allowance;
    wasOver_ = false;
    return {};
  }

  std::optional<Exit> sample(const Reaped& reaped, Usage& usage) override {
    const auto pids = descendantsOf(getpid());
    uint64_t threads = 0;
    uint64_t cpuMicros = reaped.cpuMicros;
    usage.memoryBytes = 0;
    for (const pid_t pid : pids) {
      const std::string status = procFile(pid, "status");
      threads += numberAfter(status, "Threads:");
      usage.memoryBytes += residentBytes(status);
      cpuMicros += cpuMicrosOf(pid);
    }
    if (usage.memoryBytes > allowance_.memoryBytes && pids.size() > 1) {
      usage.memoryBytes = proportionalBytes(pids);
    }
    usage.peakBytes = std::max(usage.peakBytes, usage.memoryBytes);
    usage.cpuMicros = std::max(usage.cpuMicros, cpuMicros);

    if (threads > allowance_.processes) {
      return Exit::imposed(
          wire::ExitReason::TOO_MANY_PROCESSES,
          fmt::format("it had {} processes and threads, over its limit of {} (node.processes)",
                      threads, allowance_.processes));
    }
    // Twice in a row, because between vfork and exec a parent's memory is counted twice.
    const bool over = usage.memoryBytes > allowance_.memoryBytes;
    if (std::exchange(wasOver_, over) && over) {
      return outOfMemory(usage.memoryBytes, allowance_);
    }
    return std::nullopt;
  }

  void close(const Reaped& reaped, Usage& usage, Exit& /*exit*/) override {
    usage.peakBytes = std::max(usage.peakBytes, reaped.largestBytes);
    if (usage.peakBytes == 0) {
      usage.peakBytes = reaped.touchedBytes;  // It ended before the first sample.
    }
    usage.cpuMicros = std::max(usage.cpuMicros, reaped.cpuMicros);
  }

  [[nodiscard]] std::chrono::milliseconds samplePause() const override {
    return std::chrono::milliseconds(wasOver_ ? 10 : 100);
  }

private:
  static uint64_t residentBytes(const std::string& status) {
    return (numberAfter(status, "RssAnon:") + numberAfter(status, "RssShmem:")) * limits::kKib;
  }

  // Counts a page that several processes share only once, but is far slower.
  static uint64_t proportionalBytes(const std::vector<pid_t>& pids) {
    uint64_t bytes = 0;
    for (const pid_t pid : pids) {
      const std::string pages = procFile(pid, "smaps_rollup");  // Empty if it hides from us.
      bytes +=
          pages.empty()
              ? residentBytes(procFile(pid, "status"))
              : (numberAfter(pages, "Pss_Anon:") + numberAfter(pages, "Pss_Shmem:")) * limits::kKib;
    }
    return bytes;
  }

  // Its own time, and that of the children it has reaped.
  static uint64_t cpuMicrosOf(pid_t pid) {
    constexpr size_t kFirstTime = 11;
    const auto fields = statFields(pid);
    uint64_t ticks = 0;
    for (size_t field = kFirstTime; field < std::min(kFirstTime + 4, fields.size()); ++field) {
      uint64_t part = 0;
      ticks += absl::SimpleAtoi(fields[field], &part) ? part : 0;
    }
    return ticks * 1'000'000 / sysconf(_SC_CLK_TCK);
  }

  Allowance allowance_;
  bool wasOver_ = false;
};

}  // namespace

void Reaped::add(const rusage& used) {
  constexpr int64_t kSlackKib = 512;  // The kernel's counts of pages lag.
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  const uint64_t largest = used.ru_maxrss * limits::kKib;
  if (used.ru_maxrss > own.ru_maxrss + kSlackKib) {
    largestBytes = std::max(largestBytes, largest);
  } else {
    const uint64_t touched = (used.ru_minflt + used.ru_majflt) * sysconf(_SC_PAGESIZE);
    touchedBytes = std::max(touchedBytes, std::min(touched, largest));
  }
  for (const timeval& time : {used.ru_utime, used.ru_stime}) {
    cpuMicros += (time.tv_sec * 1'000'000) + time.tv_usec;
  }
}

std::unique_ptr<Isolator> watchingIsolator() {
  return std::make_unique<WatchingIsolator>();
}

Exit outOfMemory(uint64_t usedBytes, const Allowance& allowance) {
  return Exit::imposed(
      wire::ExitReason::OUT_OF_MEMORY,
      fmt::format("used {} of its {} limit; raise --memory",
                  memoryText(static_cast<int64_t>((usedBytes + limits::kMib - 1) / limits::kMib)),
                  memoryText(static_cast<int64_t>(allowance.memoryBytes / limits::kMib))));
}

}  // namespace heddle
