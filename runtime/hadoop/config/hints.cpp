// Why a key of capacity-scheduler.xml has had no effect.
#include "actors/policy/policy.hpp"
#include "runtime/hadoop/config/import.hpp"

namespace heddle::hadoop {

std::string hintFor(const std::string& key, const std::set<std::string>& paths, bool aclsEnabled) {
  if (!key.starts_with(kPrefix)) {
    return "";
  }
  const std::string rest = key.substr(kPrefix.size());
  const std::string path = parentOf(rest);
  const std::string name = rest.substr(rest.rfind('.') + 1);
  if (paths.contains("root." + path)) {
    return fmt::format("a queue's path starts with root, so it may be meant as {}root.{}", kPrefix,
                       rest);
  }
  if (!paths.contains(path)) {
    return paths.contains(parentOf(path)) && name.ends_with("capacity")
               ? fmt::format("{}.queues does not list that queue", parentOf(path))
               : "";
  }
  if (name == "acl_submit_applications" || name == "acl_administer_queue") {
    return aclsEnabled
               ? ""
               : "ACLs count only if yarn-site.xml is given too, with yarn.acl.enable set to true";
  }
  if (name == "user-limit-factor" || name == "minimum-user-limit-percent" ||
      name == "maximum-applications" || name == "maximum-am-resource-percent") {
    return "it counts only on a leaf, and this is a parent";
  }
  if (name == "priority") {
    return "it counts only under a parent whose ordering-policy is priority-utilization";
  }
  return name.starts_with("acl_submit") || name.starts_with("acl_administer")
             ? "today's names are acl_submit_applications and acl_administer_queue"
             : "";
}

}  // namespace heddle::hadoop
