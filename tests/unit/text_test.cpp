#include "actors/model/text.hpp"

#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "actors/model/error.hpp"
#include "actors/model/exit.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/node_faults.hpp"
#include "actors/policy/amounts.hpp"

namespace heddle::unit {

TEST_CASE("text: a near miss is suggested, and otherwise the choices are listed") {
  CHECK(editDistance("kitten", "SITTING") == 3);
  CHECK(editDistance("", "abc") == 3);
  CHECK(editDistance("xxabc", "abc") == 2);
  CHECK(editDistance("abcxx", "abc") == 2);
  CHECK(editDistance("ac", "abc") == 1);
  CHECK(suggestion("pord", {"adhoc", "prod"}) == "; did you mean 'prod'?");
  CHECK(suggestion("pxyz", {"adhoc", "prod"}) == "; the choices are adhoc, prod");
  CHECK(isNearMiss("guaranxyz", "guarantee"));
  CHECK_FALSE(isNearMiss("guarawxyz", "guarantee"));
  CHECK(choices(std::vector<std::string_view>(30, "a")).ends_with("a, a"));
  CHECK(choices(std::vector<std::string_view>(31, "a")) ==
        choices(std::vector<std::string_view>(30, "a")) + " and more");
}

TEST_CASE("text: names, schemes and addresses") {
  for (const std::string& name : std::vector<std::string>{"a", "0-a_b.c", std::string(200, 'a')}) {
    CHECK(isPlainName(name));
  }
  for (const std::string& name : std::vector<std::string>{"", ".a", "a/b", std::string(201, 'a')}) {
    CHECK_FALSE(isPlainName(name));
  }
  CHECK(schemeOf("Git+SSH-2://a") == "git+ssh-2");
  for (const char* text : {"a", "2a:b", "a/b:c"}) {
    CHECK(schemeOf(text).empty());
  }
  CHECK(hostOf("https://a.example:80") == "a.example");
  CHECK(hostOf("[::1]:80") == "::1");
  for (const char* address : {"127.0.0.2:1", "localhost:1", "[::1]:1"}) {
    CHECK(isLoopback(address));
  }
  for (const char* address : {"127.example:1", "10.0.0.1:1", "[::2]:1"}) {
    CHECK_FALSE(isLoopback(address));
  }
  CHECK(nameOf(wire::ExitReason::OUT_OF_MEMORY) == "out_of_memory");
  CHECK(nameOf(static_cast<wire::MasterKind>(3)) == "unknown");
}

TEST_CASE("text: it is cut at its limit, and by lines") {
  const std::string longest(limits::kDiagnosticsBytes, 'a');
  CHECK(clipped(longest) == longest);
  CHECK(clipped(longest + "a") == longest.substr(3) + "...");
  CHECK(printable("\x1f ~\x7f\xc2\xa0") == "\\x1f ~\\x7f\xc2\xa0");
  CHECK(startOfLastLines("a\nb\nc\n", 0) == 6);
  CHECK(startOfLastLines("a\nb\nc\n", 2) == 2);
  CHECK(startOfLastLines("a\nb\nc", 1) == 4);
  CHECK(startOfLastLines("a\nb\n", 3) == 0);
}

TEST_CASE("text: quantities change their unit where a person would") {
  using std::chrono::milliseconds;
  CHECK(bytesText(1023) == "1023 B");
  CHECK(bytesText(1024) == "1 KiB");
  CHECK(bytesText(1280 * limits::kMib) == "1.25 GiB");
  CHECK(durationText(milliseconds(999)) == "999ms");
  CHECK(durationText(milliseconds(59'900)) == "59.9s");
  CHECK(durationText(milliseconds(60'000)) == "1m00s");
  CHECK(durationText(milliseconds(3'600'000)) == "1h00m");
  CHECK(durationText(milliseconds(172'800'000)) == "2d");
  CHECK(Resources{1000, 768}.text() == "1 core and 768 MiB");
  CHECK(Resources{500, 1024, {{"gpu", 2}}}.text() == "0.5 cores, 1 GiB and 2 gpu");
  CHECK(memoryText(1025) == "1025 MiB");
  CHECK(textBeside({2000, 1280}, {1, 1, {{"gpu", 1}}}) == "2 cores, 1.25 GiB and 0 gpu");
}

TEST_CASE("text: an exit completes a sentence") {
  using wire::ExitReason;
  CHECK(Exit{ExitReason::SIGNALLED, 137}.text() == "died of signal 9");
  CHECK(cutShortByNode("why").text() == "was cut short by its node: why");
  CHECK(Exit::imposed(ExitReason::NODE_FAILED, "why").text() == "could not start: why");
  CHECK(Exit::imposed(ExitReason::LAUNCH_FAILED, "why").text() == "could not start: why");
  CHECK(Exit::imposed(ExitReason::TOO_MANY_PROCESSES, "why").text() == "was killed: why");
  CHECK(Exit::imposed(ExitReason::DRAINED, "").text() == "was drained");
  CHECK(Exit::imposed(ExitReason::LAUNCH_FAILED, "").status == 126);
}

TEST_CASE("a container's id parses with or without its epoch") {
  for (const uint64_t epoch : {0, 17}) {
    const ContainerId id{{1700000000123, 7}, 2, (epoch << 40U) + 5};
    CHECK(ContainerId::parse(id.text()) == id);
  }
  for (const char* bad : {"container_1_2_3", "box_1_2_3_4", "container_x_2_3_4",
                          "container_1_x_3_4", "container_1_2_x_4", "container_1_2_3_x",
                          "container_f1_1_2_3_4", "container_ex_1_2_3_4", "container_e1_1_2_3"}) {
    CHECK_THROWS_AS(ContainerId::parse(bad), Error);
  }
}

TEST_CASE("a size is valid up to its limits, and no further") {
  Resources largest{limits::kMilliCores, limits::kMemoryMib};
  for (size_t kind = 0; kind < limits::kResourceKinds; ++kind) {
    largest.set("kind" + std::to_string(kind), limits::kNamedAmount);
  }
  CHECK(largest.isValidSize());
  for (const char* resource : {"cores", "memory", "kind0", "another"}) {
    Resources more;
    more.set(resource, 1);
    CHECK_FALSE((largest + more).isValidSize());
  }
  for (const Resources& size : std::vector<Resources>{
           {0, 1}, {1, 0}, {1, 1, {{"a b", 1}}}, {1, 1, {{"a", -1}}}, {1, 1, {{"a", 0}}}}) {
    CHECK_FALSE(size.isValidSize());
  }
}

TEST_CASE("a maximum's share is that of its tightest resource, rounding aside") {
  const Resources total{8000, 8000, {{"gpu", 3}}};
  CHECK(Resources{2000, 4000}.shareOf(total) == 0.5);
  CHECK(limitsIn({8000, 4000, {{"gpu", 3}}}, total) == Amounts{{"memory", 4000}});
  CHECK(tightestShare({8000, 2000, {{"gpu", 3}}}, total) == 0.25);
  CHECK(tightestShare({8000, 8000, {{"gpu", 2}}}, total) == 2.0 / 3);
  CHECK(tightestShare({4000, 4000, {{"gpu", 1}}}, total) == 0.5);
  CHECK(isEvenShare({4000, 4000, {{"gpu", 1}}}, total));
  CHECK_FALSE(isEvenShare({4000, 2000, {{"gpu", 1}}}, total));
  CHECK_FALSE(isEvenShare({2000, 2000}, total));
}

}  // namespace heddle::unit
