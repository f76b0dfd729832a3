// The capacity scheduler's preemption monitor.
#include "runtime/hadoop/config/import.hpp"

namespace heddle::hadoop {

void importPreemption(Translation& translation) {
  Properties& properties = translation.properties;
  const std::string prefix = "yarn.resourcemanager.monitor.capacity.preemption.";
  toml::table& preemption = translation.section("preemption");
  if (!properties.flag("yarn.resourcemanager.scheduler.monitor.enable", false) ||
      properties.flag(prefix + "observe_only", false)) {
    preemption.insert("enabled", false);
    return;
  }
  const auto fraction = [&](const char* name, double otherwise) {
    return percentText(100 * std::min(1.0, properties.number(prefix + name, otherwise)));
  };
  preemption = toml::table{
      {"grace", msText(properties.whole(prefix + "max_wait_before_kill", 15'000))},
      {"interval", msText(properties.whole(prefix + "monitoring_interval", 3000))},
      {"round_limit", fraction("total_preemption_per_round", 0.1)},
      {"tolerance", fraction("max_ignored_over_capacity", 0.1)},
      {"pace", fraction("natural_termination_factor", 0.2)},
      {"defragment", properties.flag(prefix + "select_based_on_reserved_containers", false)},
      {"balance_parents", true}};
}

}  // namespace heddle::hadoop
