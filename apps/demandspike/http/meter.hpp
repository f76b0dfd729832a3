#pragma once

#include "apps/demandspike/measure/tally.hpp"
#include "apps/demandspike/plan/schedule.hpp"

namespace demandspike {

struct Request {
  Ticket ticket;
  uint32_t target = 0;
};

// What a worker has measured since it last reported.
struct Meter {
  Seconds seconds{};
  std::map<uint32_t, Tally> targets{};

  Tally& at(Time moment) { return seconds[secondOf(moment)]; }

  void count(const Request& request, Outcome outcome, std::string_view cause = {}) {
    at(request.ticket.due).count(outcome, cause);
    targets[request.target].count(outcome);
  }

  // Latency counts from when a request was due, so it includes any wait to be sent.
  void recordLatency(const Request& request, Time now) {
    at(request.ticket.due).latency.record(now - request.ticket.due);
    targets[request.target].latency.record(now - request.ticket.due);
  }

  DEMANDSPIKE_FIELDS(Meter, seconds, targets)
};

}  // namespace demandspike
