#include "runtime/manager/election.hpp"

#include <poll.h>

#include <fmt/core.h>

#include "runtime/auth/authority.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds kLookInterval{150};
constexpr std::chrono::milliseconds kLeaseTryTime{500};
constexpr std::chrono::milliseconds kClockMargin{200};

// Unlike the steady clock, this runs on while the machine sleeps.
std::chrono::nanoseconds sinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Election::Election(EventLoop& loop, EtcdSettings settings, const std::string& who)
    : loop_(loop),
      settings_(std::move(settings)),
      candidate_(fmt::format("{} {}", who, randomHex(8))),
      stop_(check(eventfd(0, EFD_CLOEXEC), "create an eventfd")),
      thread_([this] { run(); }) {}

Election::~Election() {
  eventfd_write(stop_, 1);
  thread_.join();
}

bool Election::leads() {
  if (!over_ && (!termEnd_ || sinceBoot() >= *termEnd_)) {
    for (const Instant end : extensions_.takeAll()) {
      termEnd_ = end;
    }
    over_ = termEnd_ && sinceBoot() >= *termEnd_;
  }
  return termEnd_ && !over_;
}

kj::Promise<void> Election::won() {
  auto decided = kj::newPromiseAndFulfiller<void>();
  return decided.promise.exclusiveJoin(loop_
                                           .whenReadable(extensions_.descriptor(),
                                                         [this, &fulfiller = *decided.fulfiller] {
                                                           if (leads() || over_) {
                                                             fulfiller.fulfill();
                                                           }
                                                         })
                                           .attach(std::move(decided.fulfiller)));
}

kj::Promise<void> Election::lost() {
  if (!leads()) {
    return kj::READY_NOW;
  }
  return loop_.after(std::chrono::ceil<std::chrono::milliseconds>(*termEnd_ - sinceBoot()))
      .then([this] { return lost(); });
}

// False if it should stop.
bool Election::pause(std::chrono::milliseconds time) const {
  pollfd stop{stop_, POLLIN, 0};
  return poll(&stop, 1, static_cast<int>(time.count())) <= 0;
}

bool Election::campaign(Etcd& etcd, int64_t& lease) {
  auto leader = etcd.get(kLeaderKey);
  if (!leader) {
    // An earlier try may yet land, so its lease is kept for as long as it lives.
    if (lease == 0 || etcd.renewLease(lease).count() <= 0) {
      lease = etcd.grantLease(std::chrono::seconds(settings_->getLeaseSeconds()));
    }
    etcd.transact({{kLeaderKey, std::nullopt}}, {{kLeaderKey, candidate_, "", lease}});
    leader = etcd.get(kLeaderKey);
  }
  return leader == candidate_;
}

void Election::run() {
  std::optional<Etcd> etcd;
  int64_t lease = 0;
  bool elected = false;
  std::string lastProblem;
  const std::chrono::milliseconds renewalInterval(settings_->getLeaseSeconds() * 1000 / 6);
  do {
    try {
      if (!etcd) {
        etcd.emplace(settings_, kLeaseTryTime, kLeaseTryTime);
      }
      if (elected || campaign(*etcd, lease)) {
        // Counted from before the request, so that the term ends here before it does in etcd. The
        // read needs a quorum, which renewing does not.
        const Instant asked = sinceBoot();
        const Instant end = asked - kClockMargin + etcd->renewLease(lease);
        if (etcd->get(kLeaderKey) == candidate_) {
          elected = true;
          extensions_.push(end);
        }
      }
      lastProblem.clear();
    } catch (const std::exception& error) {
      if (std::exchange(lastProblem, error.what()).empty()) {
        log(Level::kWarning, "election", lastProblem);
      }
    }
  } while (pause(elected && lastProblem.empty() ? renewalInterval : kLookInterval));
  try {
    if (lease != 0 && lastProblem.empty()) {
      etcd->revokeLease(lease);
    }
  } catch (const std::exception&) {
    // The lease expires by itself.
  }
}

}  // namespace heddle
