#include <iostream>

#include <CLI/CLI.hpp>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "tests/fault/run.hpp"

namespace heddle::explorer {
namespace {

using sim::Duration;

constexpr int64_t kStormMs = 15'000;

void checkOutcomes(Run& run) {
  for (const std::string& error : run.cluster.applicationErrors()) {
    if (error != sim::kInjectedCrash) {
      throw Error("a master or worker threw: {}", error);
    }
  }
  for (const AppId& app : run.acknowledged) {
    const AppReport report = run.cluster.status(app);
    if (!isFinished(*report)) {
      throw Error("application {} is {} at rest", app.number, nameOf(report->getState()));
    }
    if (run.mustSucceed.contains(app.number) && !run.killed.contains(app.number) &&
        report->getState() != wire::AppState::SUCCEEDED) {
      throw Error("application {} did not succeed: {}", app.number,
                  view(report->getOutcome().getDiagnostics()));
    }
    for (const auto& task : run.cluster.results(app)) {
      if (task->getRun().getExit().getReason() == wire::ExitReason::OUTPUT_LOST ||
          (run.mustSucceed.contains(app.number) && !run.killed.contains(app.number) &&
           task->getFailures() > 0)) {
        throw Error("task {} of application {} was blamed for a fault of the cluster",
                    task->getIndex(), app.number);
      }
    }
    if (run.cluster.results(app).size() != resultsOf(*report)) {
      throw Error("application {} counts results that are not stored", app.number);
    }
  }
}

void explore(uint64_t seed, bool trace) {
  std::mt19937_64 random(seed);
  sim::Setup setup{.seed = seed,
                   .nodes = 1 + static_cast<int>(seed % 4),
                   .config = randomConfig([&](int64_t least, int64_t most) {
                     return least + static_cast<int64_t>(random() % (most - least + 1));
                   })};
  if (trace) {
    setup.tracer = [](const std::string& line) { std::cout << line << '\n'; };
  }
  sim::Cluster cluster(setup);
  Run run{cluster, setup};
  definePrograms(run);

  // Each fault waits for a moment of work, and then some steps more, so that it lands mid-exchange.
  std::vector<Duration> moments;
  for (int64_t count = run.between(2, 7); count > 0; --count) {
    cluster.timeline().after(moments.emplace_back(run.between(0, kStormMs / 2)),
                             [&] { submitRandomWork(run); });
  }
  for (int64_t count = run.between(1, 12); count > 0; --count) {
    const Duration when = run.oneIn(2) ? moments.at(run.between(0, std::ssize(moments) - 1))
                                       : Duration(run.between(0, kStormMs));
    cluster.timeline().after(
        when, [&] { cluster.afterSteps(run.between(0, 120), [&] { injectRandomFault(run); }); });
  }
  cluster.runFor(Duration(kStormMs + run.between(1, 10'000)));
  cluster.timeline().trace("explorer", "faults stop");
  cluster.mend();
  try {
    cluster.settle();
  } catch (const Error&) {
    for (const AppId& app : trace ? run.acknowledged : std::vector<AppId>()) {
      cluster.why(app);  // The answer is in the trace.
    }
    throw;
  }
  checkOutcomes(run);
}

}  // namespace
}  // namespace heddle::explorer

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  uint64_t first = 1;
  uint64_t seeds = 1;
  bool trace = false;
  CLI::App options(
      "Runs random workloads and faults on a simulated cluster, and checks every step.");
  options.add_option("--first", first, "The first seed");
  options.add_option("--seeds", seeds, "How many seeds");
  options.add_flag("--trace", trace, "Print every message");
  CLI11_PARSE(options, argc, argv);

  uint64_t failed = 0;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    try {
      heddle::explorer::explore(seed, trace);
    } catch (const std::exception& error) {
      ++failed;
      std::cout << std::unitbuf
                << fmt::format("seed {}: {}\n  replay: {} --first {} --trace\n", seed, error.what(),
                               argv[0], seed);
    }
  }
  std::cout << fmt::format("{} passed, {} failed\n", seeds - failed, failed);
  return failed == 0 ? 0 : 1;
}
