#include "actors/policy/admission.hpp"

#include <vector>

#include <doctest/doctest.h>

#include "actors/model/error.hpp"
#include "runtime/config/config.hpp"

namespace heddle {
namespace {

Owned<wire::Group> apartByNode() {
  return Owned<wire::Group>::build([](auto out) {
    out.setName("tasks");
    out.setApart(true);
  });
}

}  // namespace

TEST_CASE("needs: they pass whole from a submission to its ask, and on to a container") {
  const Needs given{.size = {1500, 2048, {{"gpu", 2}}},
                    .label = "fast",
                    .timeLimitMs = 90'000,
                    .group = Owned<wire::Group>(*apartByNode()),
                    .gang = true};
  const auto spec = Owned<wire::AppSpec>::build([&](auto out) { given.write(out); });
  Needs asked = Needs::from(*asksFor(*spec, 3).back());
  CHECK((asked == given));

  const auto container = Owned<wire::Container>::build([&](auto out) {
    asked.write(out);
    out.setGangSize(3);
  });
  asked.label.clear();
  CHECK((Needs::from(*container) == asked));
}

TEST_CASE("admission: like nodes hold the same gang whether they are counted or listed") {
  const Policy policy(Config::parse({"empty.toml", ""}).settings->getPolicy());
  const AppCounts unfinished;
  const auto who = Owned<wire::Identity>::build([](auto out) { out.setName("user"); });
  const Resources capacity{2000, 2048};
  const std::vector<NodeFacts> counted{{.capacity = capacity, .count = 2}};
  const std::vector<NodeFacts> listed{{.name = "a", .capacity = capacity},
                                      {.name = "b", .capacity = capacity},
                                      {.name = "c", .capacity = capacity, .gone = true}};
  const auto fit = [&](const std::vector<NodeFacts>& nodes, const Needs& needs, int64_t count) {
    const Admission admission(policy, unfinished, nodes);
    return admission.fit(admission.enter(*who, routeSubmission(policy, *who, ""), ""), needs, count)
        .size.text();
  };
  for (const auto& nodes : {counted, listed}) {
    CHECK(fit(nodes, {.gang = true}, 4) == Resources{1000, 1024}.text());
    CHECK_THROWS_WITH_AS(fit(nodes, {.gang = true}, 5), doctest::Contains("hold 4 at once"), Error);
  }
  CHECK_THROWS_WITH_AS(fit(listed, {.group = apartByNode(), .gang = true}, 3),
                       doctest::Contains("hold 2 at once"), Error);
}

}  // namespace heddle
