#include "runtime/config/units.hpp"

#include "tests/unit/harness.hpp"

namespace heddle::unit {

using namespace std::chrono_literals;

TEST_CASE("quantities parse as people write them") {
  CHECK(parseMemoryMib("512M") == 512);
  CHECK(parseMemoryMib("1.5 GiB") == 1536);
  CHECK(parseMemoryMib("2gb") == 2048);
  CHECK(parseMemoryMib("1K") == 1);
  CHECK(parseMilliCores("0.1") == 100);
  CHECK(parseMilliCores("2.007") == 2007);
  CHECK(parseDuration("1h30m") == 90min);
  CHECK(parseDuration("250ms") == 250ms);
}

TEST_CASE("zero, negative, overflowing and unitless quantities are refused") {
  for (const char* bad :
       {"", "0M", "-1G", "512", "1e9G", "99999999999999999999T", "nanM", "infG", "1,5G"}) {
    CHECK_THROWS_AS(parseMemoryMib(bad), Error);
  }
  for (const char* bad : {"", "0", "-2", "2x", "99999999999999999999"}) {
    CHECK_THROWS_AS(parseMilliCores(bad), Error);
  }
  for (const char* bad : {"", "10", "0s", "-5s", "1h-5m", "99999d"}) {
    CHECK_THROWS_AS(parseDuration(bad), Error);
  }
}

}  // namespace heddle::unit
