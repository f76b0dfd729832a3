#include "actors/policy/sizes/size_advice.hpp"

#include <functional>
#include <string>

#include <doctest/doctest.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/owned.hpp"
#include "runtime/config/memory_ranges.hpp"

namespace heddle {
namespace {

// For a batch that asked for 4 cores, of whose 100 tasks so many have succeeded.
std::string adviceAfter(uint32_t succeeded,
                        const std::function<void(wire::Sizing::Builder)>& fill) {
  const SizeAdvice advice = adviseOnSize(*Owned<wire::AppReport>::build([&](auto out) {
    out.getTasks().setTotal(100);
    out.getTasks().setSucceeded(succeeded);
    out.initSizing().initAsked().setMilliCores(4000);
    out.getSizing().setWholeRuns(succeeded);
    fill(out.getSizing());
  }));
  return advice.size ? advice.size->text() : advice.whyNone;
}

TEST_CASE("size advice: it leaves a margin, in round figures") {
  const auto adviceFor = [](uint64_t peakMib, int64_t milliCores) {
    return adviceAfter(10, [&](wire::Sizing::Builder out) {
      out.setPeakBytes(peakMib * limits::kMib);
      out.setBusiestMilliCores(milliCores);
    });
  };
  CHECK(adviceFor(1, 1) == "0.1 cores and 64 MiB");
  CHECK(adviceFor(100, 500) == "0.7 cores and 160 MiB");
  CHECK(adviceFor(1200, 1020) == "1 core and 1.5 GiB");
  CHECK(adviceFor(8000, 2300) == "3 cores and 10 GiB");
  CHECK(adviceFor(8000, 0) == "4 cores and 10 GiB");
}

TEST_CASE("size advice: there is none on thin evidence, or while a killed task's need is unknown") {
  CHECK(adviceAfter(9, [](auto) {}) == "a suggestion needs 10 tasks that succeeded, and it has 9");
  CHECK(adviceAfter(50, [](auto out) { out.setWholeRuns(49); }) ==
        "not all of its runs were measured");
  const auto killed = [](uint32_t succeeded, int64_t wholeAtMib) {
    return adviceAfter(succeeded, [&](wire::Sizing::Builder out) {
      out.setMemoryKills(1);
      out.setKilledAtMib(1024);
      out.setPeakBytes(1024 * limits::kMib);
      out.setWholeAtMib(wholeAtMib);
    });
  };
  CHECK(killed(99, 2048).starts_with("a run was killed at 1 GiB"));
  CHECK(killed(100, 1024).starts_with("a run was killed at 1 GiB"));
  CHECK(killed(100, 2048) == "4 cores and 1.25 GiB");
}

TEST_CASE("a range of memory has two sizes, the smaller first") {
  CHECK(parseMemoryRange("1.5G..8g").text() == "1.5 GiB to 8 GiB");
  CHECK(parseMemoryRange("512M").maxMib == 0);
  for (const char* text : {"..8G", "1G..", "512M...8G", "1..8G", "8G..1G", "1G..2G..4G", "1G-8G"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH_AS(parseMemoryRange(text), doctest::Contains("like"), Error);
  }
}

}  // namespace
}  // namespace heddle
