#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "tests/fault/coverage.hpp"
#include "tests/fault/election/story.hpp"
#include "tests/fault/story.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  constexpr uint64_t kFullRun = 1000;
  uint64_t first = 1;
  uint64_t seeds = 1;
  bool trace = false;
  bool coverage = false;
  CLI::App options(
      "Runs random workloads and faults on a simulated cluster, and checks every step.");
  options.add_option("--first", first, "The first seed");
  options.add_option("--seeds", seeds, "How many seeds");
  options.add_flag("--trace", trace, "Print every message");
  options.add_flag(
      "--coverage", coverage,
      "Count the seeds that reach each row of each transition table; fail if none does");
  CLI11_PARSE(options, argc, argv);

  uint64_t failed = 0;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    try {
      heddle::explorer::exploreElection(seed, trace);
      heddle::explorer::explore(seed, trace);
    } catch (const std::exception& error) {
      ++failed;
      std::cout << std::unitbuf
                << fmt::format("seed {}: {}\n  replay: {} --first {} --trace\n", seed, error.what(),
                               argv[0], seed);
    }
    heddle::explorer::countRowsOfSeed();
  }
  std::cout << fmt::format("{} passed, {} failed\n", seeds - failed, failed);
  bool missed = false;
  for (const auto& [count, row] : heddle::explorer::rowCounts()) {
    if (count == 0 && (coverage || seeds >= kFullRun)) {
      missed = true;
      std::cout << "never reached: " << row << '\n';
    } else if (coverage) {
      std::cout << fmt::format("{:6} seeds reached {}\n", count, row);
    }
  }
  return failed == 0 && !missed ? 0 : 1;
}
