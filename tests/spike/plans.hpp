#pragma once

#include "apps/demandspike/plan/plan.hpp"
#include "tests/unit/harness.hpp"

namespace demandspike::test {

using heddle::unit::pick;

// As if each were a flag. There is one target, unless some are given.
inline Plan planOf(std::initializer_list<std::pair<std::string, std::string>> flags) {
  Settings settings;
  for (const auto& [name, text] : flags) {
    settings.add(name, {text, "--" + name});
  }
  if (!settings.has("target")) {
    settings.add("target", {"http://127.0.0.1:1/", "--target"});
  }
  return Plan::from(settings, Subject::kHttp);
}

}  // namespace demandspike::test
