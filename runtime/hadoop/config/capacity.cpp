// capacity-scheduler.xml.
#include <cmath>

#include <absl/strings/ascii.h>

#include "actors/policy/policy.hpp"
#include "runtime/config/units.hpp"
#include "runtime/hadoop/config/import.hpp"

namespace heddle::hadoop {
namespace {

constexpr double kSumSlack = 0.05;
constexpr double kLargestFactor = 1e9;  // A larger one limits nobody.

enum class Mode : uint8_t { kPercent, kWeight, kAbsolute };

struct Capacity {
  Mode mode = Mode::kPercent;
  double number = 0;
  toml::table vector{};
};

// What a queue's children need to know of it.
struct Ancestry {
  std::string path = "root";
  std::map<std::string, Capacity> capacity{};  // By label, where it is configured.
  std::map<std::string, double> ofCluster{};
  std::optional<std::vector<std::string>> labels{};
  bool stopped = false;
  bool byPriority = false;
};

class CapacityImport {
public:
  explicit CapacityImport(Translation& translation)
      : translation_(translation), properties_(translation.properties) {}

  void run(bool queuesRequired) {
    importGlobals();
    importPreemption(translation_);
    if (!queuesRequired && properties_.under(kPrefix + "root.").empty()) {
      translation_.notices.emplace_back(
          "no capacity-scheduler.xml was given, so there is one queue, 'default'");
      translation_.queue("root.default").insert("guarantee", "100%");
      return;
    }
    for (const std::string& rest : properties_.under(kPrefix + "root.")) {
      const size_t at = rest.find("accessible-node-labels.");
      if (at != std::string::npos) {
        labels_.insert(splitList(rest.substr(at), ".").at(rest.ends_with("labels.") ? 0 : 1));
      }
    }
    Ancestry root;
    for (const std::string& label : labels_) {
      root.ofCluster[label] = 1;
      if (label.empty() || properties_.raw(keyOf("root", label, "capacity"))) {
        root.capacity[label] = {Mode::kPercent, 100};
      }
      properties_.raw(keyOf("root", label, "maximum-capacity"));
    }
    if (const std::string key = keyOf("root", "", "capacity");
        javaDouble(properties_.text(key, "100")) != 100) {
      translation_.notices.push_back(properties_.source(key) +
                                     " has no effect; the root's capacity is always 100");
    }
    importQueue(root);
    importMappings(translation_);
  }

  [[nodiscard]] const std::set<std::string>& paths() const { return paths_; }

private:
  static std::string keyOf(const std::string& path, const std::string& label,
                           const std::string& name) {
    return kPrefix + path + (label.empty() ? "." : ".accessible-node-labels." + label + ".") + name;
  }

  void importGlobals() {
    toml::table& scheduling = translation_.section("scheduling");
    const std::string calculator =
        properties_.text(kPrefix + "resource-calculator", "DefaultResourceCalculator");
    if (!calculator.ends_with("DefaultResourceCalculator") &&
        !calculator.ends_with("DominantResourceCalculator")) {
      properties_.fail(kPrefix + "resource-calculator",
                       "this is neither DefaultResourceCalculator nor DominantResourceCalculator");
    }
    scheduling.insert("memory_only", calculator.ends_with("DefaultResourceCalculator"));
    if (const int64_t most = properties_.whole32(kPrefix + "maximum-applications", 10'000);
        most >= 0) {
      scheduling.insert("max_apps", most);
      scheduling.insert("max_apps_headroom", "0%");  // Hadoop gives places to whoever comes first.
    }
    for (const std::string& rest : properties_.under(kPrefix + "user.")) {
      constexpr std::string_view kName = "max-parallel-apps";
      if (rest == kName) {
        scheduling.insert("max_running_apps_per_user",
                          properties_.whole32(kPrefix + "user." + rest, 0));
      } else if (rest.ends_with(kName)) {
        translation_.section("users").insert(
            rest.substr(0, rest.size() - kName.size() - 1),
            toml::table{{"max_running_apps", properties_.whole32(kPrefix + "user." + rest, 0)}});
      }
    }
    const int64_t hostOffers = properties_.whole32(kPrefix + "node-locality-delay", 40);
    const int64_t rackOffers = properties_.whole32(kPrefix + "rack-locality-additional-delay", -1);
    translation_.section("locality") = hostOffers < 0
                                           ? toml::table{{"host_wait", "0s"}, {"rack_wait", "0s"}}
                                           : toml::table{{"host_offers", hostOffers}};
    if (hostOffers >= 0 && rackOffers >= 0) {
      translation_.section("locality").insert("rack_offers", rackOffers);
    }
    legacy_ = properties_.flag(kPrefix + "legacy-queue-mode.enabled", true);
    importUserLimits(kPrefix, translation_.queue("root"), true);
  }

  void importUserLimits(const std::string& prefix, toml::table& queue, bool withDefaults) {
    if (const std::string key = prefix + "minimum-user-limit-percent";
        withDefaults || properties_.has(key)) {
      queue.insert("min_user_share", percentText(within(key, 100, 100)));
    }
    if (const std::string key = prefix + "user-limit-factor";
        withDefaults || properties_.has(key)) {
      if (const double factor = properties_.number(key, 1); factor < 0 || factor > kLargestFactor) {
        queue.insert("user_limit_factor", "none");
      } else {
        queue.insert("user_limit_factor", factor);
      }
    }
    if (const std::string key = prefix + "maximum-am-resource-percent";
        withDefaults || properties_.has(key)) {
      queue.insert("master_share",
                   percentText(100 * std::clamp(properties_.number(key, 0.1), 0.0, 1.0)));
    }
  }

  double within(const std::string& key, double otherwise, double most) {
    const double value = properties_.number(key, otherwise);
    if (value < 0 || value > most) {
      properties_.fail(key,
                       fmt::format("{} is out of range; give a value from 0 to {}", value, most));
    }
    return value;
  }

  toml::table readVector(const std::string& key, const std::string& text) {
    toml::table vector;
    vector.is_inline(true);
    try {
      for (const std::string& part :
           splitList(text.substr(text.starts_with('[') ? 1 : 0,
                                 text.find(']') - (text.starts_with('[') ? 1 : 0)),
                     ",")) {
        const auto sides = splitList(part, "=");
        if (sides.size() != 2) {
          throw Error(
              "'{}' is not a resource and its amount; write it like [memory=10240,vcores=12]",
              part);
        }
        const std::string resource = resourceName(sides[0]);
        // Only in a capacity, which has brackets, does Hadoop count "G" in thousands.
        const auto mib = resource == "memory" && text.starts_with('[') ? mibWithYarnUnit(sides[1])
                                                                       : std::nullopt;
        if (sides[1].ends_with('%') || sides[1].ends_with('w')) {
          vector.insert_or_assign(resource, sides[1]);
        } else if (mib) {
          setAmount(vector, resource, *mib);
        } else {
          setAmount(vector, resource, sides[1]);
        }
      }
    } catch (const Error& error) {
      properties_.fail(key, error.what());
    }
    return vector;
  }

  Capacity readCapacity(const std::string& key) {
    const std::string text = properties_.text(key, "0");
    if (text.starts_with('[')) {
      return {Mode::kAbsolute, 0, readVector(key, text)};
    }
    if (const auto weight = javaDouble(text.substr(0, text.size() - 1));
        text.ends_with('w') && weight && *weight >= 0) {
      return {Mode::kWeight, *weight};
    }
    return {Mode::kPercent, within(key, 0, 100)};
  }

  static double amountIn(const toml::table& vector, const std::string& resource) {
    const std::string text = vector.contains(resource) ? asText(*vector.get(resource)) : "0";
    const bool relative = text.starts_with('0') || text.ends_with('%') || text.ends_with('w');
    return relative ? 0
                    : static_cast<double>(resource == "memory" ? parseMemoryMib(text)
                                                               : parseMilliCores(text));
  }

  void importMaximum(const std::string& key, const Capacity& capacity, toml::table& target,
                     const char* name) {
    const std::string text = properties_.text(key, "-1");
    if (text.starts_with('[')) {
      const toml::table vector = readVector(key, text);
      if (amountIn(vector, "memory") > 0 &&
          amountIn(capacity.vector, "memory") > amountIn(vector, "memory")) {
        properties_.fail(key, "this is less than the queue's capacity; raise it");
      }
      target.insert(name, vector);
    } else if (text.ends_with('w')) {
      properties_.fail(key, "a maximum is never a weight; give a percentage or an amount");
    } else if (const double percent = properties_.number(key, -1); percent > 100) {
      translation_.notices.push_back(fmt::format("{} is {}, which is taken as 100", key, percent));
    } else if (percent != -1 && percent != 100) {
      target.insert(name, percentText(within(key, 100, 100)));
    }
  }

  // Returns the children, with their capacities.
  std::vector<Ancestry> importChildren(const Ancestry& parent,
                                       const std::vector<std::string>& names) {
    std::vector<Ancestry> children;
    for (const std::string& name : names) {
      if (!isQueuePath(name) || name.find('.') != std::string::npos ||
          std::ranges::count(names, name) > 1 || !isQueuePath(parent.path + "." + name)) {
        properties_.fail(keyOf(parent.path, "", "queues"),
                         fmt::format("'{}' is repeated, too deep, or not a queue's name; use "
                                     "letters, digits, '-' and '_'",
                                     name));
      }
      children.push_back(
          {parent.path + "." + name, {}, {}, parent.labels, parent.stopped, parent.byPriority});
    }
    for (const std::string& label : labels_) {
      double weights = 0;
      for (Ancestry& child : children) {
        const std::string key = keyOf(child.path, label, "capacity");
        const Capacity capacity = readCapacity(key);
        weights += capacity.mode == Mode::kWeight ? capacity.number : 0;
        if (label.empty() || properties_.has(key)) {
          child.capacity[label] = capacity;
        }
        toml::table& queue = translation_.queue(child.path);
        toml::table& target = label.empty() ? queue
                                            : *queue.emplace<toml::table>("label")
                                                   .first->second.as_table()
                                                   ->emplace<toml::table>(label)
                                                   .first->second.as_table();
        capacity.mode == Mode::kWeight    ? target.insert("weight", capacity.number)
        : capacity.mode == Mode::kPercent ? target.insert("guarantee", percentText(capacity.number))
                                          : target.insert("guarantee", capacity.vector);
        importMaximum(keyOf(child.path, label, "maximum-capacity"), capacity, target, "max");
      }
      for (Ancestry& child : children) {
        const Capacity capacity =
            child.capacity.contains(label) ? child.capacity[label] : Capacity();
        const double fraction =
            capacity.mode == Mode::kAbsolute
                ? 1
                : capacity.number /
                      (capacity.mode == Mode::kWeight ? std::max(weights, 1e-9) : 100);
        child.ofCluster[label] = parent.ofCluster.at(label) * fraction;
      }
      if (legacy_ && parent.capacity.contains(label)) {
        checkSiblings(parent, children, label);
      }
    }
    return children;
  }

  void checkSiblings(const Ancestry& parent, const std::vector<Ancestry>& children,
                     const std::string& label) {
    const Capacity& whole = parent.capacity.at(label);
    const bool mayBeZero =
        properties_.flag(keyOf(parent.path, "", "allow-zero-capacity-sum"), false);
    std::set<Mode> modes;
    std::map<std::string, double> sums;
    std::string last = keyOf(parent.path, label, label.empty() ? "queues" : "capacity");
    for (const Ancestry& child : children) {
      if (const auto own = child.capacity.find(label);
          own != child.capacity.end() &&
          (own->second.mode != Mode::kPercent || own->second.number > 0)) {
        modes.insert(own->second.mode);
        sums["percent"] += own->second.number;
        sums["memory"] += amountIn(own->second.vector, "memory");
        sums["cores"] += amountIn(own->second.vector, "cores");
        last = keyOf(child.path, label, "capacity");
      }
    }
    const auto refuse = [&](const std::string& problem) {
      properties_.fail(
          last, fmt::format("the children of {}{} {}", parent.path,
                            label.empty() ? "" : ", for the label '" + label + "',", problem));
    };
    if (modes.size() > 1) {
      refuse(
          "mix percentages, weights and amounts; use one kind, or set legacy-queue-mode.enabled to "
          "false");
    }
    if (parent.path != "root" && !modes.empty() &&
        modes.contains(Mode::kAbsolute) != (whole.mode == Mode::kAbsolute)) {
      refuse("and their parent must both have absolute amounts, or neither");
    }
    for (const char* resource : {"memory", "cores"}) {
      if (whole.mode == Mode::kAbsolute && amountIn(whole.vector, resource) > 0 &&
          sums[resource] > amountIn(whole.vector, resource)) {
        refuse(fmt::format("have more {} than their parent; lower them", resource));
      }
    }
    if (modes.contains(Mode::kWeight) || modes.contains(Mode::kAbsolute) ||
        whole.mode == Mode::kAbsolute) {
      return;
    }
    const double due = whole.number > 0 ? 100 : 0;
    const bool excused =
        mayBeZero && (sums["percent"] == 0 || std::abs(sums["percent"] - 100) <= kSumSlack);
    if (std::abs(sums["percent"] - due) > kSumSlack + 1e-9 && !excused) {
      refuse(fmt::format("have capacities that total {:g}; make them total {:g}{}", sums["percent"],
                         due,
                         due == 0 ? ", since their parent's is 0"
                                  : (label.empty() ? "" : ", or remove the label's keys")));
    }
  }

  void importQueue(Ancestry self) {
    paths_.insert(self.path);
    const std::string prefix = kPrefix + self.path + ".";
    toml::table& queue = translation_.queue(self.path);
    const auto names = splitList(properties_.text(prefix + "queues", ""), ",");
    const bool onDemand = properties_.flag(prefix + "auto-create-child-queue.enabled", false) ||
                          properties_.flag(prefix + "auto-queue-creation-v2.enabled", false);
    if (self.path == "root" && names.empty() && !onDemand) {
      properties_.fail(
          prefix + "queues",
          std::string("the root has no child queues; list them in this key") +
              (properties_.under("mapred.capacity-scheduler.").empty()
                   ? ""
                   : " (YARN does not read Hadoop 1's mapred.capacity-scheduler keys)"));
    }
    importAccess(self, prefix, queue);
    importLargest(prefix, queue);
    if (self.byPriority && properties_.has(prefix + "priority")) {
      queue.insert("priority", properties_.whole32(prefix + "priority", 0));
    }
    if (const auto disabled = properties_.flag(prefix + "disable_preemption")) {
      queue.insert("preemptable", !*disabled);
    }
    if (const int64_t most = properties_.whole32(
            prefix + "max-parallel-apps", properties_.whole32(kPrefix + "max-parallel-apps", -1));
        most >= 0) {
      queue.insert("max_running_apps", most);
    }
    const bool isLeaf = names.empty() && !onDemand;
    const std::string order =
        absl::AsciiStrToLower(properties_.text(prefix + "ordering-policy", ""));
    if (!order.empty() && (isLeaf ? order != "fifo" && order != "fair"
                                  : order != "utilization" && order != "priority-utilization")) {
      properties_.fail(prefix + "ordering-policy",
                       isLeaf ? "a leaf's is fifo or fair"
                              : fmt::format("'{}' is for leaves, and {} is a parent; write "
                                            "utilization or priority-utilization, or remove this",
                                            order, self.path));
    }
    if (isLeaf) {
      importLeaf(self, prefix, queue, order);
      return;
    }
    if (onDemand) {
      queue.insert("auto_create", true);
      importMaximum(prefix + "leaf-queue-template.maximum-capacity", {}, queue, "child_max");
    }
    self.byPriority = order.empty() ? self.byPriority : order == "priority-utilization";
    for (Ancestry& child : names.empty() ? std::vector<Ancestry>() : importChildren(self, names)) {
      importQueue(std::move(child));
    }
  }

  void importAccess(Ancestry& self, const std::string& prefix, toml::table& queue) {
    const std::string state = absl::AsciiStrToLower(properties_.text(prefix + "state", ""));
    if ((!state.empty() && state != "running" && state != "stopped") ||
        (state == "running" && self.stopped)) {
      properties_.fail(prefix + "state",
                       "this must be RUNNING or STOPPED, and STOPPED if its parent is");
    }
    if (state == "stopped") {
      self.stopped = true;
      queue.insert("state", "stopped");
    }
    if (const std::string key = prefix + "acl_submit_applications";
        translation_.aclsEnabled && (properties_.has(key) || self.path == "root")) {
      translation_.setSubmitters(self.path, properties_.raw(key).value_or("*"),
                                 properties_.source(key));
    }
    if (const std::string key = prefix + "acl_administer_queue"; translation_.aclsEnabled) {
      translation_.setAdmins(queue, properties_.raw(key).value_or(" "), properties_.source(key));
    }
    if (const auto names = splitList(properties_.text(prefix + "accessible-node-labels", "*"), ",");
        self.path != "root" && std::ranges::count(names, "*") == 0) {
      toml::array labels;
      for (const std::string& label : names) {
        if (self.labels && std::ranges::count(*self.labels, label) == 0) {
          properties_.fail(
              prefix + "accessible-node-labels",
              fmt::format("its parent may not use '{}'; add it there, or remove it here", label));
        }
        labels.push_back(label);
      }
      self.labels = names;
      queue.insert("labels", labels);
    }
    if (properties_.has(prefix + "default-node-label-expression")) {
      queue.insert("default_label", properties_.text(prefix + "default-node-label-expression", ""));
    }
  }

  void importLargest(const std::string& prefix, toml::table& queue) {
    const toml::table cluster = *translation_.queue("root")["largest"].as_table();
    toml::table largest = cluster;
    std::string key = prefix + "maximum-allocation";
    for (const auto& [resource, amount] : readVector(key, properties_.text(key, ""))) {
      largest.insert_or_assign(resource, amount);
    }
    for (const auto& [unit, resource] : {std::pair("-mb", "memory"), {"-vcores", "cores"}}) {
      if (const int64_t most = properties_.whole32(prefix + "maximum-allocation" + unit, -1);
          most > 0) {
        key = prefix + "maximum-allocation" + unit;
        setAmount(largest, resource, most);
      }
      if (amountIn(largest, resource) > amountIn(cluster, resource)) {
        properties_.fail(key,
                         "this is more than the cluster's maximum allocation; lower it, or raise "
                         "that in yarn-site.xml");
      }
    }
    if (properties_.has(key) && prefix != kPrefix + "root.") {
      queue.insert("largest", largest);
    }
  }

  void importLeaf(const Ancestry& self, const std::string& prefix, toml::table& queue,
                  const std::string& order) {
    importUserLimits(prefix, queue, false);
    if (order == "fair") {
      queue.insert("order", "fair");
      queue.insert("priority_users", toml::array{"*"});
    }
    for (const std::string& rest : properties_.under(prefix + "user-settings.")) {
      if (constexpr std::string_view kSuffix = ".weight"; rest.ends_with(kSuffix)) {
        queue.emplace<toml::table>("user_weights")
            .first->second.as_table()
            ->insert(rest.substr(0, rest.size() - kSuffix.size()),
                     properties_.number(prefix + "user-settings." + rest, 1));
      }
    }
    const int64_t inCluster =
        std::max<int64_t>(properties_.whole32(kPrefix + "maximum-applications", 10'000), -1);
    const int64_t inEach = properties_.whole32(kPrefix + "global-queue-max-application", -1);
    double share = 0;
    for (const auto& [label, fraction] : self.ofCluster) {
      share = std::max(share, fraction);
    }
    int64_t most = properties_.whole32(prefix + "maximum-applications", -1);
    most =
        most >= 0
            ? most
            : (inEach > 0 ? std::min(inEach, inCluster)
                          : static_cast<int64_t>((static_cast<double>(inCluster) * share) + 1e-6));
    const double percent =
        properties_.number(prefix + "minimum-user-limit-percent",
                           properties_.number(kPrefix + "minimum-user-limit-percent", 100));
    const double factor = properties_.number(prefix + "user-limit-factor",
                                             properties_.number(kPrefix + "user-limit-factor", 1));
    const double eachUser = factor < 0 || factor > kLargestFactor
                                ? static_cast<double>(most)
                                : static_cast<double>(most) * std::min(1.0, percent / 100 * factor);
    if (most >= 0) {
      queue.insert("max_apps", most);
      queue.insert("max_apps_per_user", static_cast<int64_t>(eachUser + 1e-6));
    }
  }

  Translation& translation_;
  Properties& properties_;
  std::set<std::string> labels_{""};
  std::set<std::string> paths_;
  bool legacy_ = true;
};

}  // namespace

std::function<std::string(const std::string&)> importCapacity(Translation& translation,
                                                              bool queuesRequired) {
  CapacityImport import(translation);
  import.run(queuesRequired);
  return [paths = import.paths(), acls = translation.aclsEnabled](const std::string& key) {
    return hintFor(key, paths, acls);
  };
}

}  // namespace heddle::hadoop
