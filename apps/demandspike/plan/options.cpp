#include "apps/demandspike/plan/settings.hpp"

namespace demandspike {
namespace {

OptionGroup shapeOptions() {
  return {"Load shape",
          {{"rate", "RATE", "Requests a second, in all; or a ramp, like 100..5000"},
           {"duration", "TIME", "For how long (default 10s)"},
           {"stages", "LIST", "Times and rates, like 10s:1000,2s:20000,30s:1000..0"},
           {"spike", "TIME:RATE", "Interrupt --rate with this, like 2s:20000"},
           {"every", "TIME", "From the start of one spike to the next"},
           {"requests", "N", "Send so many, in place of --duration"},
           {"concurrency", "N", "A closed loop: keep so many under way, in place of --rate"}}};
}

OptionGroup requestOptions() {
  return {"Requests",
          {{"target", "URL", "Where to send; may repeat, and be '[WEIGHT] [METHOD] URL'", true},
           {"method", "NAME", "The method (default GET, or POST with a body)"},
           {"header", "TEXT", "A header, like 'Accept: text/html'; may repeat", true},
           {"body", "TEXT", "The body. It, URLs and headers may hold {{counter}} and {{random}}"},
           {"body-file", "FILE", "The body, from a file"},
           {"body-size", "LIST", "Bodies of these sizes in turn, like 100,10K"},
           {"timeout", "TIME", "The longest wait for a connection, and for a reply (default 10s)"},
           {"max-reply", "SIZE", "A longer reply is an error (default 64M)"},
           {"connections", "N", "The most from each worker to each server (default 1024)"},
           {"no-keep-alive", "", "Open a connection for each request"},
           {"cacert", "FILE", "Trust these certificates, in place of the system's"},
           {"insecure", "", "Do not verify certificates"},
           {"allow-unreachable", "", "Start even if a server takes no connection"}}};
}

OptionGroup workerOptions() {
  return {
      "Workers",
      {{"workers", "N", "How many (default 3, or as many as fit; 1 with --local)"},
       {"worker-cores", "CORES", "For each (default 1)"},
       {"worker-memory", "SIZE", "For each (default 128M, or what bodies and connections need)"},
       {"queue", "NAME", "The queue to run in"},
       {"local", "", "Run on this machine, without a cluster"},
       {"start-timeout", "TIME", "The longest wait for room in the cluster (default 5m)"},
       {"orphan-timeout", "TIME", "Workers stop after so long with no master (default 2m)"}}};
}

OptionGroup containerOptions() {
  return {"Containers",
          {{"cores", "CORES", "For each (default 0.1)"},
           {"memory", "SIZE", "For each (default 64M)"},
           {"hold", "TIME", "How long each runs (default 1s)"},
           {"timeout", "TIME", "The longest wait for each to start (default 1m)"},
           {"queue", "NAME", "The queue to ask in"}}};
}

OptionGroup verdictOptions() {
  return {"Verdict",
          {{"threshold", "CONDITION",
            "Like 'p99<200ms', 'errors<1% every 5s' or 'rate>=99% in 10s..20s'; may repeat", true},
           {"stop-unless", "CONDITION", "A threshold that also ends the run once broken", true},
           {"max-lag", "TIME", "Fail if over 1% of requests leave so late (default 100ms)"}}};
}

}  // namespace

OptionGroup reportOptions() {
  return {"Reports",
          {{"json", "FILE", "Write the whole report; - is stdout"},
           {"csv", "FILE", "Write a row for each second"},
           {"html", "FILE", "Write a page with charts"}}};
}

std::vector<OptionGroup> optionsFor(Subject subject) {
  OptionGroup reports = reportOptions();
  reports.options.insert(reports.options.end(),
                         {{"name", "TEXT", "What listings and reports call the run"},
                          {"detach", "", "Print the id and return; see 'demandspike report'"}});
  if (subject == Subject::kContainers) {
    return {shapeOptions(), containerOptions(), verdictOptions(), reports};
  }
  return {shapeOptions(), requestOptions(), verdictOptions(), workerOptions(), reports};
}

}  // namespace demandspike
