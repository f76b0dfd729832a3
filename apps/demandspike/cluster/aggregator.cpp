#include "apps/demandspike/cluster/aggregator.hpp"

namespace demandspike {

Account* Books::accountOf(const std::string& container) {
  const auto found = std::ranges::find(record.accounts, container, &Account::container);
  return found == record.accounts.end() ? nullptr : &*found;
}

Account* Books::latestOf(uint32_t share) {
  Account* latest = nullptr;
  for (Account& account : record.accounts) {
    latest = account.share == share ? &account : latest;
  }
  return latest;
}

Start Books::startFor(const Account& account) const {
  Start start{.share = {account.share, record.shares},
              .from = account.from,
              .wallStart = record.wallStart,
              .wallTime = wallTime()};
  for (const Account& other : record.accounts) {
    start.done += other.share == account.share && &other != &account ? other.tally.planned() : 0;
  }
  return start;
}

void Books::enter(Account& account, const Progress& progress) {
  if (progress.number < account.reports || !account.running()) {
    return;
  }
  Latest& latest = latest_[account.share] = {{}, progress.until};
  for (const auto& [second, tally] : progress.meter.seconds) {
    latest.tally += tally;
  }
  for (const auto& [target, tally] : progress.meter.targets) {
    record.targets[target] += tally;
  }
  record.results.add(progress.meter.seconds);
  account.tally += latest.tally;
  account.reports = progress.number + 1;
  account.until = std::max(account.from, progress.until);
  account.settledBefore = progress.settledBefore;
  account.cpu = progress.cpu;
  if (progress.stage == Progress::Stage::kCompleted) {
    account.state = Account::kCompleted;
  } else if (progress.stage == Progress::Stage::kStopped && record.results.stopped()) {
    account.state = Account::kStopped;  // Otherwise its container's end will say why.
  }
}

// A replacement begins no earlier than the present, so a share with no worker holds nothing up.
void Books::settle(Time now) {
  int64_t before = secondOf(now);
  for (const Account& account : record.accounts) {
    before = account.running() ? std::min(before, account.settledBefore) : before;
  }
  record.results.settleBefore(before, schedule_, journal_.secondWriter());
}

void Books::pulse(Time now) {
  int64_t second = secondOf(now);
  for (const Account& account : record.accounts) {
    second = account.running() ? std::min(second, secondOf(account.until)) : second;
  }
  second = std::max(second, secondOf(now - 1s));  // A silent worker must not freeze the view.
  if (second <= pulsed_) {
    return;
  }
  pulsed_ = second;
  Pulse pulse{.second = second, .fraction = fractionDone(now)};
  if (const auto last = record.results.open.find(second - 1); last != record.results.open.end()) {
    pulse.answered = last->second.answered;
  }
  for (const auto& [share, latest] : latest_) {
    if (secondOf(latest.until) >= second) {
      pulse.recent += latest.tally;
    }
  }
  pulse.total[Outcome::kGap] = record.results.total[Outcome::kGap];
  for (const Account& account : record.accounts) {
    pulse.total += {.outcomes = account.tally.outcomes};
  }
  pulse.crew = fmt::format("{} of {}", running(), heddle::counted(record.shares, "worker"));
  journal_.pulse(pulse, plan_, schedule_);
}

void Books::note(const std::string& text) {
  record.notes.push_back(text);
  journal_.notice(text);
}

bool Books::finished(Time now) {
  bool allCompleted = true;
  for (uint32_t share = 0; share < record.shares; ++share) {
    const Account* latest = latestOf(share);
    allCompleted = allCompleted && latest != nullptr && latest->state == Account::kCompleted;
  }
  return running() == 0 && (allCompleted || now >= record.results.end);
}

size_t Books::running() const {
  return std::ranges::count_if(record.accounts, &Account::running);
}

float Books::fractionDone(Time now) const {
  uint64_t done = 0;
  for (const Account& account : record.accounts) {
    done += account.tally.planned();
  }
  return fractionOf(plan_.shape, now, done);
}

}  // namespace demandspike
