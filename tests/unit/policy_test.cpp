#include "actors/policy/policy.hpp"

#include <functional>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/message.hpp"
#include "actors/policy/routing.hpp"
#include "actors/policy/spec_checks.hpp"
#include "runtime/config/config.hpp"

namespace heddle::unit {
namespace {

Policy policyFrom(const std::string& toml) {
  return Policy(Config::parse({"config", toml}).settings->getPolicy());
}

// Whether a sound batch is still sound after the edit.
bool isWellFormedAfter(const std::function<void(wire::AppSpec::Builder)>& edit) {
  try {
    requireWellFormed(*Owned<wire::AppSpec>::build([&](wire::AppSpec::Builder out) {
      out.initCommand().setArguments({"run"});
      out.getMaster().initBatch().setTasks(1);
      edit(out);
    }));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void shipFiles(wire::AppSpec::Builder out, const std::vector<std::string>& names, bool unpack) {
  auto files = out.initFiles(names.size());
  for (unsigned index = 0; index < names.size(); ++index) {
    files[index].setName(names[index]);
    files[index].setUnpack(unpack);
    files[index].setDigest(std::string(64, 'a'));
  }
}

}  // namespace

TEST_CASE("a submission may reach each of its limits, and not pass it") {
  using Spec = wire::AppSpec::Builder;
  struct Limit {
    uint32_t most;
    std::function<void(Spec, uint32_t)> set;
  };
  const auto text = [](uint32_t size) { return std::string(size, 'a'); };
  const std::vector<Limit> all{
      {limits::kTasks, [](Spec out, uint32_t n) { out.getMaster().getBatch().setTasks(n); }},
      {UINT32_MAX - 1, [](Spec out, uint32_t n) { out.getMaster().getBatch().setFirstTask(n); }},
      {limits::kRetries, [](Spec out, uint32_t n) { out.getMaster().getBatch().setRetries(n); }},
      {limits::kAttempts, [](Spec out, uint32_t n) { out.setMaxAttempts(n); }},
      {limits::kTags, [](Spec out, uint32_t n) { out.initTags(n); }},
      {limits::kNameBytes, [&](Spec out, uint32_t n) { out.setName(text(n)); }},
      {limits::kNameBytes, [&](Spec out, uint32_t n) { out.setType(text(n)); }},
      {limits::kNameBytes, [&](Spec out, uint32_t n) { out.initTags(1).set(0, text(n)); }},
      {limits::kNameBytes,
       [&](Spec out, uint32_t n) { out.initConstraints().initGroup().setName(text(n)); }},
      {limits::kPlacesNamed, [](Spec out, uint32_t n) { out.initConstraints().initHosts(n); }},
      {limits::kPlacesNamed, [](Spec out, uint32_t n) { out.initAfter(n); }},
      {255, [&](Spec out, uint32_t n) { shipFiles(out, {text(n)}, false); }},
      {limits::kShippedFiles,
       [](Spec out, uint32_t n) { shipFiles(out, std::vector<std::string>(n), true); }},
      {limits::kPlaceholders, [](Spec out, uint32_t n) {
         out.getMaster().getBatch().setEachLine(true);
         copyInto(out.getCommand().initArguments(n), std::vector<std::string>(n, "{}"));
       }}};
  for (const Limit& limit : all) {
    CAPTURE(&limit - all.data());
    CHECK(isWellFormedAfter([&](Spec out) { limit.set(out, limit.most); }));
    CHECK_FALSE(isWellFormedAfter([&](Spec out) { limit.set(out, limit.most + 1); }));
  }
  CHECK_FALSE(isWellFormedAfter(
      [&](Spec out) { out.getCommand().setDirectory(text(limits::kSpecBytes)); }));
  for (const auto& names : std::vector<std::vector<std::string>>{{""}, {"."}, {"a", "a"}}) {
    CHECK_FALSE(isWellFormedAfter([&](Spec out) { shipFiles(out, names, false); }));
  }
  CHECK_FALSE(isWellFormedAfter([](Spec out) {
    shipFiles(out, {"a"}, false);
    out.getFiles()[0].setDigest("abc");
  }));
}

TEST_CASE("a policy from another sender must be a tree, with numbers in range") {
  const Owned<wire::Policy> sound(policyFrom("[queues.a]\n[queues.'a.x']").settings());
  CHECK_NOTHROW(Policy(*sound).requireSound());
  using Draft = wire::Policy::Builder;
  for (const auto& edit : std::vector<std::function<void(Draft)>>{
           [](Draft out) { out.initQueues(0); }, [](Draft out) { out.getQueues()[0].setPath("b"); },
           [](Draft out) { out.getQueues()[1].setIsParent(false); },
           [](Draft out) { out.getQueues()[2].setPath(""); },
           [](Draft out) { out.getQueues()[2].setPath("a.x y"); },
           [](Draft out) { out.getQueues()[1].setMasterShare(1e13); },
           [](Draft out) { out.setMaxApps(INT64_MIN); },
           [](Draft out) { out.getPreemption().setGraceMs(UINT64_MAX); }}) {
    CHECK_THROWS_AS(Policy(*sound.with(edit)).requireSound(), Error);
  }
  std::string deepest = "a";
  for (size_t depth = 1; depth < limits::kQueueDepth; ++depth) {
    deepest += ".a";
  }
  CHECK(isQueuePath(deepest));
  CHECK_FALSE(isQueuePath(deepest + ".a"));
  CHECK_FALSE(isQueuePath("a..b"));
}

TEST_CASE("a size is raised and rounded, but not past its queue's largest") {
  const Policy policy = policyFrom(R"(scheduling.smallest = { cores = 0.5, memory = "300M" }
                                      scheduling.step = { cores = 0.5, memory = "200M" }
                                      queues.a.largest = { memory = "900M" })");
  const auto normalised = [&](const Resources& size) {
    return policy.normalise(*policy.queue("a"), size);
  };
  CHECK(normalised({0, 0}) == Resources{500, 400});
  CHECK(normalised({501, 600}) == Resources{1000, 600});
  CHECK(normalised({1000, 900}) == Resources{1000, 900});
  CHECK_THROWS_AS(normalised({1000, 901}), Error);
  CHECK_THROWS_AS(normalised({-1, 1}), Error);
}

TEST_CASE("a mapping makes a queue's name from the user's, or from their groups") {
  const auto route = [](const std::string& mapping, const std::string& requested = "") {
    const Policy policy = policyFrom("scheduling.mappings_override = true\nmappings = [" + mapping +
                                     "]\n[queues]\ndefault = {}\nops = {}\np = {}\n'p.x' = {}\n");
    const auto who = identity(wire::Role::USER, "a.b-c@d").with([](auto out) {
      out.setGroups({"dev", "none", "ops"});
    });
    return routeSubmission(policy, *who, requested);
  };
  CHECK(route("{ queue = 'p.{user}', create = true }") == "p.a_dot_b-c_d");
  CHECK(route("{ queue = 'p.{user}' }") == "default");
  CHECK(route("{ queue = 'p.{primary_group}', create = true }") == "p.dev");
  CHECK(route("{ queue = '{secondary_group}' }") == "ops");
  CHECK(route("{ queue = 'x' }") == "p.x");
  CHECK(route("{ queue = '{requested}', create = true }", "x") == "x");
  CHECK(route("{ queue = '{requested}' }, { queue = 'ops' }", "default") == "ops");
}

}  // namespace heddle::unit
