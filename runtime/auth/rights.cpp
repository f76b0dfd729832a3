#include "runtime/auth/rights.hpp"

#include <algorithm>
#include <map>

#include "runtime/os/accounts.hpp"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds kReviewInterval{500};
// A slow directory service is asked less often, since the manager's connections wait for it.
constexpr int kPauseToWorkRatio = 50;
constexpr std::chrono::milliseconds kLongestReviewInterval{60'000};

constexpr const char* kRightsChanged = "its user's rights have changed";

using Groups = std::vector<std::string>;
// By name. Nothing for a user who has no account here.
using GroupsLookedUp = std::map<std::string, std::optional<Groups>>;

Groups groupsOf(wire::Identity::Reader user, GroupsLookedUp& lookedUp) {
  if (user.getRemote() && user.getGroups().size() > 0) {
    return strings(user.getGroups());  // An admin fixed them.
  }
  const auto [entry, isNew] = lookedUp.try_emplace(str(user.getName()));
  if (const auto account = isNew ? findAccount(entry->first) : std::nullopt) {
    entry->second = account->groupNames();
  }
  // With no serial, it is a standby's word for a user of its own machine.
  return entry->second.value_or(user.hasSerial() ? Groups() : strings(user.getGroups()));
}

Rights::Who withRights(const Rights::Who& proven, wire::Config::Reader config,
                       GroupsLookedUp& lookedUp) {
  if (proven->getRole() != wire::Role::USER) {
    return proven.with([](auto out) { out.setAdmin(false); });
  }
  if (proven->hasProxyRequest()) {
    return withRights(proxiedIdentity(proven), config, lookedUp);
  }
  const Groups groups = groupsOf(*proven, lookedUp);
  // Acting as an admin does not make a proxy user one.
  const bool named =
      !proven->hasRealUser() &&
      std::ranges::any_of(strings(config.getAdmins()), [&](const std::string& admin) {
        return admin == view(proven->getName()) ||
               (admin.starts_with('@') && std::ranges::count(groups, admin.substr(1)) > 0);
      });
  return proven.with([&](wire::Identity::Builder out) {
    copyInto(out.initGroups(groups.size()), groups);
    out.setAdminByName(named && !out.getAdmin());
    out.setAdmin(!out.getReadOnly() && (named || out.getAdmin()));
  });
}

}  // namespace

Rights::Who Rights::grant(const Who& proven) const {
  GroupsLookedUp lookedUp;
  return withRights(proven, *config_, lookedUp);
}

std::optional<Error> Rights::refusalOfProxy(const Who& proven, const Who& granted) const {
  return proven->hasProxyRequest() ? proxies_.refusalOf(*granted, proven->getProxyRequest())
                                   : std::nullopt;
}

kj::Promise<void> Rights::watch(kj::Promise<void> served, const ConnectionControl& connection,
                                const Who& proven, const Who& granted) {
  // The monitor is always connected, and would keep an idle manager reviewing.
  if (proven->getRole() != wire::Role::USER ||
      (proven->getReadOnly() && view(proven->getName()) == kMonitorUser)) {
    return served;
  }
  const auto entry = watched_.insert(watched_.end(), {connection, proven, granted});
  if (!std::exchange(reviewing_, true)) {
    tasks_.add(reviewAfter(kReviewInterval));
  }
  return served.attach(kj::defer([this, entry] { watched_.erase(entry); }));
}

// Whoever asked for the reload may have lost rights by it, and has yet to hear the answer.
void Rights::onReload() {
  for (const ConnectionControl& outdated : findOutdated()) {
    outdated([](Connection& open) { open.closeAtNextMessage(kRightsChanged); });
  }
}

std::vector<ConnectionControl> Rights::findOutdated() const {
  GroupsLookedUp lookedUp;
  std::vector<ConnectionControl> outdated;
  for (const Watched& open : watched_) {
    if (withRights(open.proven, *config_, lookedUp).bytes() != open.granted.bytes() ||
        refusalOfProxy(open.proven, open.granted)) {
      outdated.push_back(open.connection);
    }
  }
  return outdated;
}

kj::Promise<void> Rights::reviewAfter(std::chrono::milliseconds pause) {
  return loop_.after(pause).then([this]() -> kj::Promise<void> {
    if (watched_.empty()) {
      reviewing_ = false;
      return kj::READY_NOW;
    }
    const auto start = std::chrono::steady_clock::now();
    for (const ConnectionControl& outdated : findOutdated()) {
      outdated([](Connection& open) { open.close(kRightsChanged); });
    }
    const auto took =
        std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
    return reviewAfter(
        std::clamp(took * kPauseToWorkRatio, kReviewInterval, kLongestReviewInterval));
  });
}

}  // namespace heddle
