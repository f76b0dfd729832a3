#pragma once

#include "actors/manager/outbox.hpp"
#include "actors/manager/settings.hpp"
#include "actors/manager/state/clock.hpp"
#include "actors/policy/policy.hpp"

namespace heddle::manager {

// The file's configuration, unless a reload came after the file was last changed.
Owned<wire::Config> configInForce(const Settings& settings, const Snapshot& snapshot);

// The configuration in force.
class Configuration {
public:
  Configuration(Journal& journal, const Clock& clock, Outbox& outbox, const Settings& settings,
                const Snapshot& snapshot);

  [[nodiscard]] wire::Config::Reader get() const { return *config_; }
  [[nodiscard]] const Policy& policy() const { return policy_; }

  // Also tells the scheduler and the gate. `policy` is that of `config`.
  void reload(wire::Config::Reader config, Policy policy);

private:
  Journal& journal_;
  const Clock& clock_;
  Outbox& outbox_;
  uint64_t fileTime_;
  Owned<wire::Config> config_;
  Policy policy_;
};

}  // namespace heddle::manager
