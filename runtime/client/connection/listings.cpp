#include "runtime/client/connection/listings.hpp"

#include <algorithm>
#include <limits>

#include "actors/model/limits.hpp"
#include "actors/policy/policy.hpp"
#include "runtime/config/times.hpp"

namespace heddle {

std::vector<AppReport> appsMatching(WireClient& client, const AppFilter& filter) {
  const std::string user = filter.mine ? client.user() : filter.user;
  const size_t most = filter.limit == 0 ? std::numeric_limits<size_t>::max() : filter.limit;
  std::vector<AppReport> found;  // Newest first.
  for (bool more = true; more && found.size() < most;) {
    const size_t wanted = std::min<size_t>(most - found.size(), limits::kPageItems);
    const Message reply = client.call([&](Draft out) {
      auto query = out.initFindApps();
      query.setUser(user);
      query.setQueue(withoutRoot(filter.queue));
      query.setStates(kj::arrayPtr(filter.states.data(), filter.states.size()));
      query.setName(filter.name);
      query.setSubmittedSince(millisecondsOf(filter.submittedSince.value_or(TimePoint())));
      query.setActiveSince(millisecondsOf(filter.activeSince.value_or(TimePoint())));
      query.setBelowNumber(found.empty() ? UINT32_MAX : found.back()->getId().getNumber());
      query.setLimit(wanted);
    });
    const auto page = reply->getFoundApps().getApps();
    for (const auto app : page) {
      found.emplace_back(app);
    }
    more = page.size() == wanted;
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<Report> containersOnNode(WireClient& client, const std::string& node) {
  const bool isAdmin =
      client.call([](Draft out) { out.setGetInfo(); })->getInfo().getCallerIsAdmin();
  const std::string caller = client.user();
  std::vector<Report> detailed;
  std::vector<Report> all;
  ContainerId last;
  for (bool more = true; more;) {
    const Message page = client.call([&](Draft out) {
      out.initListNodeContainers().setNode(node);
      last.write(out.getListNodeContainers().initAfter());
    });
    for (const auto report : page->getContainers()) {
      const bool isOwn = view(report.getContainer().getUser()) == caller;
      (isAdmin || isOwn ? detailed : all).emplace_back(report);
      last = ContainerId::of(report);
    }
    more = page->getContainers().size() > 0;
  }
  client.addUsage(detailed);
  all.insert(all.end(), detailed.begin(), detailed.end());
  std::ranges::sort(all, {}, [](const Report& report) { return ContainerId::of(*report); });
  return all;
}

}  // namespace heddle
