#include "actors/manager/state/configuration.hpp"

#include <algorithm>

namespace heddle::manager {

Owned<wire::Config> configInForce(const Settings& settings, const Snapshot& snapshot) {
  const auto reload =
      std::ranges::find_if(snapshot.records, [](const auto& record) { return record->isReload(); });
  const bool reloaded =
      reload != snapshot.records.end() && (*reload)->getReload().getAt() > settings.configTime;
  return reloaded ? Owned<wire::Config>((*reload)->getReload().getConfig()) : settings.config;
}

Configuration::Configuration(Journal& journal, const Clock& clock, Outbox& outbox,
                             const Settings& settings, const Snapshot& snapshot)
    : journal_(journal),
      clock_(clock),
      outbox_(outbox),
      fileTime_(settings.configTime),
      config_(configInForce(settings, snapshot)),
      policy_(config_->getPolicy()) {}

void Configuration::reload(wire::Config::Reader config, Policy policy) {
  config_ = Owned<wire::Config>(config);
  policy_ = std::move(policy);
  journal_.put(keys::kReload, [&](auto out) {
    out.initReload().setConfig(config);
    out.getReload().setAt(std::max(clock_.bounds().earliest, fileTime_ + 1));
  });
  for (const Address interested : {Address::kScheduler, Address::kProcesses}) {
    outbox_.send(interested, [&](Draft out) { out.setReload(config); });
  }
}

}  // namespace heddle::manager
