#include "apps/demandspike/plan/plan.hpp"

#include <set>

#include "apps/demandspike/plan/schedule.hpp"
#include "apps/demandspike/plan/template.hpp"
#include "tests/spike/plans.hpp"

namespace demandspike::test {
namespace {

Shape anyStages() {
  Shape shape;
  for (int64_t count = pick(1, 6); count > 0; --count) {
    const auto rate = [] { return static_cast<double>(pick(0, 1) * pick(0, 4000)) / 8; };
    const double from = rate();
    shape.stages.push_back({pick(1, 2000) * 1ms, from, pick(0, 1) == 0 ? from : rate()});
    shape.duration += shape.stages.back().length;
  }
  return shape;
}

double areaUntil(const Shape& shape, Time moment) {
  double area = 0;
  for (const auto& [length, from, to] : shape.stages) {
    const double seconds = inSeconds(std::clamp(moment, 0ns, length));
    area += (from + std::lerp(from, to, seconds / inSeconds(length))) / 2 * seconds;
    moment -= length;
  }
  return area;
}

std::vector<uint64_t> perSecond(const Plan& plan) {
  const Schedule schedule(plan.shape);
  std::vector<uint64_t> counts;
  for (Time at{}; at < plan.shape.duration; at += 1s) {
    counts.push_back(schedule.dueBefore(at + 1s) - schedule.dueBefore(at));
  }
  return counts;
}

}  // namespace

TEST_CASE("a schedule follows the area under its rate") {
  CHECK(rc::check([] {
    const Shape shape = anyStages();
    const Schedule schedule(shape);
    const Time moment = pick(0, 12'000'000) * 1us;
    RC_ASSERT(std::abs(static_cast<double>(schedule.dueBefore(moment)) -
                       areaUntil(shape, moment)) <= 1.001);
    RC_ASSERT(schedule.dueBefore(shape.duration) == schedule.size());
    for (uint64_t number = 0; number < schedule.size(); ++number) {
      RC_ASSERT(schedule.due(number) < schedule.due(number + 1));
    }
  }));
}

TEST_CASE("workers that join at any moment send each later request once") {
  CHECK(rc::check([] {
    const Shape shape = anyStages();
    const Schedule schedule(shape);
    const auto workers = static_cast<uint32_t>(pick(1, 7));
    const Time from = pick(0, 1) * pick(0, 5000) * 1ms;
    std::set<uint64_t> numbers;
    for (uint32_t index = 0; index < workers; ++index) {
      Pacer pacer(shape, {index, workers}, from, 0);
      while (const auto ticket = pacer.take(shape.duration, 0)) {
        RC_ASSERT(ticket->due >= from && ticket->due == schedule.due(ticket->number));
        RC_ASSERT(numbers.insert(ticket->number).second);
      }
    }
    RC_ASSERT(numbers.size() == schedule.size() - schedule.dueBefore(from));
  }));
}

TEST_CASE("each shape plans what it says") {
  using Counts = std::vector<uint64_t>;
  CHECK(perSecond(planOf({{"stages", "2s:1000, 1s:20k,1s:0,1s:30/m"}})) ==
        Counts{1000, 1000, 20'000, 0, 1});
  CHECK(perSecond(planOf({{"rate", "0..400"}, {"duration", "4s"}})) == Counts{50, 150, 250, 350});
  CHECK(perSecond(
            planOf({{"rate", "10"}, {"spike", "2s:99"}, {"every", "3s"}, {"duration", "7s"}})) ==
        Counts{10, 10, 10, 99, 99, 10, 99});
  CHECK(perSecond(planOf({{"rate", "3"}, {"requests", "7"}})) == Counts{3, 3, 1});
  const Schedule largest(planOf({{"rate", "1e7"}, {"duration", "24h"}}).shape);
  CHECK(largest.size() == 864'000'000'000);
  CHECK(largest.dueBefore(24h - 1s) == largest.size() - 10'000'000);
}

TEST_CASE("a closed loop keeps its concurrency, and a replacement reuses no number") {
  const Shape shape = planOf({{"concurrency", "5"}, {"requests", "101"}}).shape;
  Pacer first(shape, {0, 2}, 0s, 0);
  CHECK(first.take(1ms, 2)->number == 0);
  CHECK_FALSE(first.take(1ms, 3));
  Pacer second(shape, {0, 2}, 1s, 50);
  CHECK_FALSE(second.take(999ms, 0));
  CHECK(second.take(1s, 0)->number == 20'000'000);
  CHECK(second.exhausted(1s));
}

TEST_CASE("a template varies only its placeholders") {
  Random random(1);
  std::string text;
  Template(R"({"a":{{{counter}}},"b":"{{ random:5 }}","c":{{other}}})").appendTo(text, 42, random);
  CHECK(text.substr(0, 15) == R"({"a":{42},"b":")");
  CHECK(text.substr(20) == R"(","c":{{other}}})");
  CHECK_THROWS_AS(Template::check("{{countr}}"), Error);
  CHECK_THROWS_AS(Template::check("{{random:0}}"), Error);
}

TEST_CASE("a target is a weight, a method and a URL") {
  const Target target = Target::parse("3 put HTTPS://[::1]:8443/caf\xc3\xa9?key=secret#part");
  CHECK(target.weight == 3);
  CHECK(target.origin == Origin{true, "::1", 8443});
  CHECK(target.path == "/caf%C3%A9?key=secret");
  CHECK(target.text() == "PUT https://[::1]:8443/caf%C3%A9?...");
  CHECK(Target::parse("http://Example.com:80?a").path == "/?a");
  for (const char* bad : {"", "example.com", "ftp://a/", "http://", "http://a:0/", "http://a:/",
                          "http://u:p@a/", "http://[::1/", "http://[", "http://a/b c",
                          "http://a/\r\nX: y", "0 http://a/", "CONNECT http://a/"}) {
    CHECK_THROWS_AS(Target::parse(bad), Error);
  }
}

TEST_CASE("thresholds are read, or refused") {
  const Shape shape = planOf({{"rate", "10"}, {"duration", "1m"}}).shape;
  const Threshold threshold = Threshold::parse("P99.9 <= 1.5s in 10s..20s every 5s", shape);
  CHECK(threshold.percentile == 99.9);
  CHECK(std::tuple(threshold.from, threshold.to, threshold.period) == std::tuple(10, 20, 5));
  CHECK(threshold.allows(1500));
  CHECK_FALSE(threshold.allows(1501));
  CHECK(Threshold::parse("rate>2k", shape).allows(2001));
  for (const char* bad :
       {"", "p99", "p99<", "p99<200", "p0<1s", "p101<1s", "errors<5", "errors<0%", "errors<101%",
        "speed>1", "p99<1s in 5s", "p99<1s in 2m..3m", "p99<1s in 5s..5s", "p99<1s every 0s",
        "p99<1s every 1500ms", "p99<nanms"}) {
    CHECK_THROWS_AS(Threshold::parse(bad, shape), Error);
  }
}

TEST_CASE("any text is a plan or an Error") {
  CHECK(rc::check([] {
    const std::vector<std::string> words{
        "1", "0",  "9e9", "s",    "ms",   "k",       ":",       ",", ".", "..", " ",  "-", "%",
        "<", ">=", "p",   "rate", " in ", " every ", "http://", "[", "]", "{{", "}}", "/"};
    std::string text;
    for (int64_t count = pick(0, 8); count > 0; --count) {
      text += *rc::gen::elementOf(words);
    }
    for (const char* option : {"rate", "stages", "threshold", "target", "header", "body-size"}) {
      try {
        const bool isShape = option == std::string("rate") || option == std::string("stages");
        const Plan plan =
            isShape ? planOf({{option, text}}) : planOf({{"rate", "1"}, {option, text}});
        RC_ASSERT(Schedule(plan.shape).due(0) < plan.shape.duration);
      } catch (const Error& error) {
        RC_ASSERT(std::string_view(error.what()).size() > 20U);
      }
    }
  }));
}

TEST_CASE("no rate or size above zero rounds to nothing") {
  const Schedule hourly(planOf({{"rate", "1/h"}, {"duration", "3h"}}).shape);
  CHECK(hourly.size() == 3);
  CHECK(std::chrono::round<std::chrono::milliseconds>(hourly.due(2)) == 2h);
  CHECK(Schedule(planOf({{"rate", "1/h"}, {"duration", "1ms"}}).shape).size() == 1);
  CHECK(Schedule(planOf({{"stages", "1s:0,1s:0..1e-9"}}).shape).due(0) == 1s);
  CHECK(planOf({{"rate", "1"}, {"body-size", "0,0.0001K"}}).targets[0].bodySizes ==
        std::vector<uint64_t>{0, 1});
}

}  // namespace demandspike::test
