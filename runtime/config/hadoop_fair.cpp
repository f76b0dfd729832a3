// fair-scheduler.xml, the allocation file.
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "actors/policy/policy.hpp"
#include "runtime/config/hadoop.hpp"

namespace heddle::hadoop {
namespace {

using pugi::xml_node;

const std::string kFairPrefix = "yarn.scheduler.fair.";

bool isQueue(xml_node node) {
  return node.name() == std::string_view("queue") || node.name() == std::string_view("pool");
}

// "1024 mb, 2 vcores", "memory-mb=1024, vcores=2", "50% memory, 30% cpu" or "50%".
void setResources(toml::table& target, const std::string& key, const std::string& text) {
  std::string spaced = absl::StrReplaceAll(
      absl::AsciiStrToLower(text),
      {{"memory-mb", "memory"}, {"mb", " mb"}, {"vcores", " vcores"}, {"%", "% "}});
  const std::vector<std::string> words =
      absl::StrSplit(spaced, absl::ByAnyChar(" \t\r\n,="), absl::SkipEmpty());
  if (words.size() == 1 && words[0].ends_with('%')) {
    target.insert_or_assign(key, words[0] + " of cluster");
    return;
  }
  if (words.empty() || words.size() % 2 != 0) {
    throw Error("'{}' is not a list of resources; write it like 1024 mb, 2 vcores", text);
  }
  const size_t nameAt = text.find('=') == std::string::npos ? 1 : 0;
  toml::table amounts;
  amounts.is_inline(true);
  for (size_t index = 0; index < words.size(); index += 2) {
    const std::string resource = resourceName(words[index + nameAt]);
    const std::string& amount = words[index + 1 - nameAt];
    if (nameAt == 1 && resource != "memory" && resource != "cores") {
      throw Error("'{}' is not mb or vcores; write it like 1024 mb, 2 vcores", words[index + 1]);
    }
    if (amount.ends_with('%')) {
      amounts.insert(resource, amount + " of cluster");
    } else {
      setAmount(amounts, resource,
                amount.ends_with(".0") ? amount.substr(0, amount.size() - 2) : amount);
    }
  }
  target.insert_or_assign(key, std::move(amounts));
}

class FairImport {
public:
  FairImport(Translation& translation, const XmlFile* file)
      : translation_(translation),
        properties_(translation.properties),
        file_(file),
        top_(file == nullptr ? xml_node() : file->root()) {}

  void run() {
    importSite();
    importDefaults();
    const xml_node explicitRoot =
        top_.find_child([](xml_node node) { return isQueue(node) && nameOf(node) == "root"; });
    for (const xml_node node : top_.children()) {
      if (!explicitRoot.empty() && isQueue(node) && node != explicitRoot) {
        fail(node, "a queue named root may have no siblings; put this one inside it");
      }
    }
    importQueue(explicitRoot, explicitRoot.empty() ? top_ : explicitRoot, "root", "drf");
    importRules(take(top_, "queuePlacementPolicy"));
    reportUnread(top_);
  }

private:
  static std::string nameOf(xml_node node) {
    return std::string(absl::StripAsciiWhitespace(node.attribute("name").value()));
  }
  static std::string textOf(xml_node node) {
    return std::string(absl::StripAsciiWhitespace(node.child_value()));
  }

  [[noreturn]] void fail(xml_node node, const std::string& problem) const {
    throw Error("{}: <{}>: {}", file_->where(node), node.name(), problem);
  }

  // The last of that name, as in Hadoop.
  xml_node take(xml_node parent, const char* name) {
    xml_node last;
    for (const xml_node node : parent.children(name)) {
      last = node;
    }
    read_.insert(last);
    return last;
  }

  [[nodiscard]] double numberIn(xml_node node) const {
    double number = 0;
    if (!absl::SimpleAtod(textOf(node), &number) || std::isnan(number) ||
        std::abs(number) > INT32_MAX) {
      fail(node, fmt::format("'{}' is not a number", textOf(node)));
    }
    return number;
  }

  void copyCount(xml_node node, toml::table& target, const char* key) const {
    if (!node.empty() && numberIn(node) >= 0) {
      target.insert_or_assign(key, static_cast<int64_t>(numberIn(node)));
    }
  }

  void copySeconds(xml_node node, toml::table& target, const char* key) const {
    if (!node.empty()) {
      target.insert_or_assign(
          key, numberIn(node) < 0 ? "never" : msText(static_cast<int64_t>(numberIn(node)) * 1000));
    }
  }

  void copyFraction(xml_node node, toml::table& target, const char* key) const {
    if (!node.empty()) {
      target.insert_or_assign(key, numberIn(node) < 0 && key == std::string_view("master_share")
                                       ? "none"
                                       : percentText(100 * std::clamp(numberIn(node), 0.0, 1.0)));
    }
  }

  void copyResources(xml_node node, toml::table& target, const char* key) const {
    try {
      if (!node.empty()) {
        setResources(target, key, textOf(node));
      }
    } catch (const Error& error) {
      fail(node, error.what());
    }
  }

  [[nodiscard]] std::string policyIn(xml_node node, const std::string& otherwise) const {
    std::string policy = node.empty() ? otherwise : absl::AsciiStrToLower(textOf(node));
    if (policy != "fair" && policy != "drf" && policy != "fifo") {
      fail(node, "this must be fair, drf or fifo");
    }
    return policy;
  }

  void importSite() {
    toml::table& preemption = translation_.section("preemption");
    preemption.insert("enabled", properties_.flag(kFairPrefix + "preemption", false));
    preemption.insert(
        "min_utilisation",
        percentText(100 * properties_.number(
                              kFairPrefix + "preemption.cluster-utilization-threshold", 0.8)));
    preemption.insert("grace",
                      msText(properties_.whole(kFairPrefix + "waitTimeBeforeKill", 15'000)));
    // A threshold is a fraction of the cluster's offers, and all of them together take a second.
    const auto wait = [&](const char* level) {
      return msText(static_cast<int64_t>(
          1000 * std::clamp(properties_.number(kFairPrefix + "locality.threshold." + level, -1),
                            0.0, 1.0)));
    };
    translation_.section("locality") =
        toml::table{{"host_wait", wait("node")}, {"rack_wait", wait("rack")}};
    translation_.section("scheduling").insert("mappings_override", true);
  }

  void importDefaults() {
    toml::table& root = translation_.queue("root");
    root.insert("master_share", "50%");
    root.insert("reclaim_after", "never");
    root.insert("reclaim_min_share_after", "never");
    root.insert("reclaim_up_to", "50%");
    copyFraction(take(top_, "queueMaxAMShareDefault"), root, "master_share");
    copySeconds(take(top_, "fairSharePreemptionTimeout"), root, "reclaim_after");
    copySeconds(take(top_, "defaultFairSharePreemptionTimeout"), root, "reclaim_after");
    copySeconds(take(top_, "defaultMinSharePreemptionTimeout"), root, "reclaim_min_share_after");
    copyFraction(take(top_, "defaultFairSharePreemptionThreshold"), root, "reclaim_up_to");
    copyCount(take(top_, "userMaxAppsDefault"), translation_.section("scheduling"),
              "max_running_apps_per_user");
    for (const xml_node user : top_.children("user")) {
      read_.insert(user);
      toml::table limits;
      copyCount(take(user, "maxRunningApps"), limits, "max_running_apps");
      translation_.section("users").insert_or_assign(nameOf(user), limits);
    }
    const xml_node policy = take(top_, "defaultQueueSchedulingPolicy");
    defaultPolicy_ = policyIn(policy, "fair");
    if (defaultPolicy_ == "fifo") {
      fail(policy, "fifo cannot be the default, since parents cannot have it; set it on leaves");
    }
    root.insert("order", defaultPolicy_);
  }

  // `node` has the queue's settings and `holder` its children. They differ for a root left
  // unwritten.
  void importQueue(xml_node node, xml_node holder, const std::string& path,
                   const std::string& parentPolicy) {
    read_.insert(node);
    toml::table& queue = translation_.queue(path);
    const bool hasChildren = !holder.find_child(isQueue).empty();
    const bool isParent = hasChildren || path == "root" ||
                          node.attribute("type").value() == std::string_view("parent");
    const xml_node policyNode =
        take(node, node.child("schedulingPolicy").empty() ? "schedulingMode" : "schedulingPolicy");
    const std::string policy = policyIn(policyNode, defaultPolicy_);
    if ((isParent && policy == "fifo") || (policy == "drf" && parentPolicy == "fair")) {
      fail(policyNode.empty() ? node : policyNode,
           policy == "fifo" ? "a parent cannot be fifo; use fair or drf"
                            : "drf cannot be used under a fair parent; make the parent drf too");
    }
    if (isParent || policy != defaultPolicy_) {
      queue.insert_or_assign(isParent ? "share_by" : "order", policy);
    }
    if (isParent && !node.child("maxAMShare").empty()) {
      fail(node.child("maxAMShare"), "this is for leaves only; move it to them");
    }
    importLimits(node, queue, path == "root", isParent);
    importAccess(node, queue, path);
    if (isParent && !hasChildren) {
      queue.insert("parent", true);
    }
    for (const xml_node child : holder.children()) {
      if (const std::string name = nameOf(child); isQueue(child)) {
        if (name.find('.') != std::string::npos || !isQueuePath(path + "." + name)) {
          fail(child, fmt::format("'{}' is too deep, or not a queue's name; use letters, digits, "
                                  "'-' and '_', and nest queues in place of dots",
                                  name));
        }
        importQueue(child, child, path + "." + name, policy);
      }
    }
  }

  void importLimits(xml_node node, toml::table& queue, bool isRoot, bool isParent) {
    const xml_node weight = take(node, "weight");
    if (!isRoot) {
      queue.insert_or_assign("weight", weight.empty() ? 1 : std::max(0.0, numberIn(weight)));
      copyResources(take(top_, "queueMaxResourcesDefault"), queue, "max");
      copyResources(take(node, "maxResources"), queue, "max");
      copyResources(take(node, "minResources"), queue, "min_share");
    }
    if (isParent) {
      copyCount(take(top_, "queueMaxAppsDefault"), queue, "child_max_running_apps");
      copyResources(take(top_, "queueMaxResourcesDefault"), queue, "child_max");
      copyResources(take(node, "maxChildResources"), queue, "child_max");
    }
    copyCount(take(top_, "queueMaxAppsDefault"), queue, "max_running_apps");
    copyCount(take(node, "maxRunningApps"), queue, "max_running_apps");
    copyResources(take(node, "maxContainerAllocation"), queue, "largest");
    copyFraction(take(node, "maxAMShare"), queue, "master_share");
    copySeconds(take(node, "minSharePreemptionTimeout"), queue, "reclaim_min_share_after");
    copySeconds(take(node, "fairSharePreemptionTimeout"), queue, "reclaim_after");
    copyFraction(take(node, "fairSharePreemptionThreshold"), queue, "reclaim_up_to");
    if (absl::AsciiStrToLower(textOf(take(node, "allowPreemptionFrom"))) == "false") {
      queue.insert("preemptable", false);
    }
  }

  void importAccess(xml_node node, toml::table& queue, const std::string& path) {
    if (!translation_.aclsEnabled) {
      return;
    }
    if (const xml_node submit = take(node, "aclSubmitApps"); !submit.empty() || path == "root") {
      translation_.setAcl(queue, "submit", submit.empty() ? "*" : submit.child_value(), "");
    }
    if (const xml_node admins = take(node, "aclAdministerApps"); !admins.empty()) {
      translation_.setAcl(queue, "admins", admins.child_value(),
                          file_->where(admins) + ": <aclAdministerApps>");
    }
  }

  std::string destinationOf(xml_node rule) {
    const std::string name = nameOf(rule);
    read_.insert(rule);
    if (name == "nestedUserQueue" && nameOf(rule.child("rule")) != name &&
        !rule.child("rule").empty()) {
      return destinationOf(rule.child("rule")) + ".{user}";
    }
    const std::string queue = rule.attribute("queue").as_string("default");
    const std::map<std::string, std::string> destinations{
        {"specified", "{requested}"},
        {"user", "root.{user}"},
        {"primaryGroup", "root.{primary_group}"},
        {"secondaryGroupExistingQueue", "root.{secondary_group}"},
        {"default", queue.starts_with("root.") ? queue : "root." + queue},
        {"reject", ""}};
    if (!destinations.contains(name)) {
      fail(rule,
           "a rule is specified, user, primaryGroup, secondaryGroupExistingQueue, default, reject, "
           "or nestedUserQueue around one of those");
    }
    return destinations.at(name);
  }

  void importRules(xml_node policy) {
    if (policy.child("rule").empty()) {
      const bool create = properties_.flag(kFairPrefix + "allow-undeclared-pools", true);
      translation_.addMapping(toml::table{{"queue", "{requested}"}, {"create", create}});
      if (properties_.flag(kFairPrefix + "user-as-default-queue", true)) {
        translation_.addMapping(toml::table{{"queue", "root.{user}"}, {"create", create}});
      }
      translation_.addMapping(toml::table{{"queue", "root.default"}, {"create", true}});
    }
    for (const xml_node rule : policy.children("rule")) {
      const std::string name = nameOf(rule);
      const std::string destination = destinationOf(rule);
      const bool create =
          rule.attribute("create").as_bool(true) && name != "secondaryGroupExistingQueue";
      const bool decides = name == "reject" || name == "default" ||
                           (create && (name == "user" || name == "primaryGroup"));
      if (decides != rule.next_sibling("rule").empty()) {
        fail(rule, decides ? "this rule always decides, so those after it are never reached; move "
                             "it to the end"
                           : "the last rule must always decide; end with default or reject");
      }
      translation_.addMapping(name == "reject"
                                  ? toml::table{{"reject", true}}
                                  : toml::table{{"queue", destination}, {"create", create}});
    }
  }

  void reportUnread(xml_node parent) const {
    for (const xml_node node : parent.children()) {
      const std::string name = node.name();
      if (read_.contains(node)) {
        reportUnread(node);
      } else if (node.type() == pugi::node_element) {
        const bool isDefault = name.ends_with("Default") || name.starts_with("default") ||
                               name == "queuePlacementPolicy" || name == "user";
        const char* hint = name.starts_with("acl") && !translation_.aclsEnabled
                               ? "; ACLs count only if yarn-site.xml is given too, with "
                                 "yarn.acl.enable set to true"
                           : isDefault && parent != top_
                               ? "; it belongs directly inside <allocations>"
                               : "";
        translation_.notices.push_back(
            fmt::format("{}: <{}> has no effect{}", file_->where(node), name, hint));
      }
    }
  }

  Translation& translation_;
  Properties& properties_;
  const XmlFile* file_;
  xml_node top_;
  std::set<xml_node> read_;
  std::string defaultPolicy_;
};

}  // namespace

void importFair(Translation& translation, const XmlFile* allocations) {
  FairImport(translation, allocations).run();
}

}  // namespace heddle::hadoop
