#include "apps/demandspike/http/probe.hpp"

#include <cstring>

#include <netdb.h>

namespace demandspike {
namespace {

constexpr Time kLongestProbe = 5s;

std::vector<Endpoint> lookUp(const Origin& origin, const std::shared_ptr<const TlsContext>& tls) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error =
          getaddrinfo(origin.host.c_str(), std::to_string(origin.port).c_str(), &hints, &list)) {
    throw Error("cannot find {}: {}; check the URL", origin.host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    endpoints.push_back({origin, {}, entry->ai_addrlen, origin.secure ? tls : nullptr});
    std::memcpy(&endpoints.back().address, entry->ai_addr, entry->ai_addrlen);
  }
  return endpoints;
}

// Returns how long the first answer took.
Time probe(const Endpoint& endpoint, Time patience) {
  Poller poller;
  Socket socket(endpoint, poller, nullptr);
  std::optional<Time> roundTrip;
  for (const Clock clock; clock.now() < patience;) {
    poller.sleep(std::max(0ns, patience - clock.now()));
    if (!poller.ready().empty()) {
      roundTrip = roundTrip.value_or(clock.now());
      if (socket.establish()) {
        return *roundTrip;
      }
    }
  }
  throw Fault(Outcome::kConnect, "no answer in " + timeText(patience));
}

// Sets `problem` if none takes a connection.
Endpoint firstReachable(const std::vector<Endpoint>& choices, Time patience, std::string& problem) {
  std::optional<Fault> telling;
  Endpoint nearest = choices.front();
  for (Endpoint endpoint : choices) {
    try {
      endpoint.roundTrip = probe(endpoint, patience);
      return endpoint;
    } catch (const Fault& fault) {
      if (!telling || fault.outcome == Outcome::kTls) {
        telling = fault;
        nearest = endpoint;
      }
    }
  }
  problem = fmt::format("cannot reach {}: {}{}", nearest.origin.text(), telling->what(),
                        telling->outcome == Outcome::kTls ? "" : "; check that it is listening");
  return nearest;
}

}  // namespace

Probe::Probe(const Plan& plan) {
  std::shared_ptr<const TlsContext> tls;
  try {
    for (const Origin& origin : plan.origins()) {
      if (origin.secure && !tls) {
        tls = std::make_shared<TlsContext>(plan);
      }
      endpoints.push_back(
          firstReachable(lookUp(origin, tls), std::min(plan.timeout, kLongestProbe), problem));
    }
  } catch (const Error& error) {
    endpoints.clear();
    problem = error.what();
  }
}

}  // namespace demandspike
