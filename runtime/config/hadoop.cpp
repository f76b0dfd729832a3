// What Hadoop's schedulers have in common: yarn-site.xml, ACLs and amounts.
#include "runtime/config/hadoop.hpp"

#include <list>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "runtime/config/units.hpp"

namespace heddle {
namespace hadoop {
namespace {

enum class Scheduler : uint8_t { kCapacity, kFair, kFifo };

constexpr const char* kSchedulerClass = "yarn.resourcemanager.scheduler.class";

// yarn-site.xml has keys of YARN's that are not the capacity scheduler's.
bool isSiteFile(const XmlFile& file) {
  for (const pugi::xml_node property : file.root().children("property")) {
    const auto name = absl::StripAsciiWhitespace(property.child_value("name"));
    if (absl::StartsWith(name, "yarn.") && !absl::StartsWith(name, "yarn.scheduler.capacity.")) {
      return true;
    }
  }
  return false;
}

Scheduler chooseScheduler(Properties& properties, bool hasAllocations) {
  const std::string name =
      properties.text(kSchedulerClass, hasAllocations ? "FairScheduler" : "CapacityScheduler");
  if (hasAllocations && !name.ends_with("FairScheduler")) {
    properties.fail(kSchedulerClass,
                    "this scheduler does not read an allocation file; leave one of them out");
  }
  if (!name.ends_with("CapacityScheduler") && !name.ends_with("FairScheduler") &&
      !name.ends_with("FifoScheduler")) {
    properties.fail(
        kSchedulerClass,
        "this is not one of Hadoop's CapacityScheduler, FairScheduler and FifoScheduler");
  }
  return name.ends_with("FairScheduler")
             ? Scheduler::kFair
             : (name.ends_with("FifoScheduler") ? Scheduler::kFifo : Scheduler::kCapacity);
}

void importSizes(Translation& translation, Scheduler scheduler) {
  Properties& properties = translation.properties;
  const auto range = [&](const std::string& unit, int64_t least, int64_t most) {
    const std::string key = "yarn.scheduler.minimum-allocation-" + unit;
    least = properties.whole(key, least);
    most = properties.whole("yarn.scheduler.maximum-allocation-" + unit, most);
    if (least < (scheduler == Scheduler::kFair ? 0 : 1) || least > most) {
      properties.fail(
          key,
          fmt::format("this is {}, but must be above zero and at most the maximum allocation, {}",
                      least, most));
    }
    return std::pair(least, most);
  };
  const auto [leastMib, mostMib] = range("mb", 1024, 8192);
  const auto [leastCores, mostCores] = range("vcores", 1, 4);
  const auto size = [](int64_t mib, int64_t cores) {
    toml::table table{{"memory", mibText(mib)}, {"cores", cores}};
    table.is_inline(true);
    return table;
  };
  const auto increment = [&](const std::string& resource, const std::string& unit,
                             int64_t otherwise) {
    return properties.whole(
        "yarn.resource-types." + resource + ".increment-allocation",
        properties.whole("yarn.scheduler.increment-allocation-" + unit, otherwise));
  };
  toml::table& scheduling = translation.section("scheduling");
  scheduling.insert("smallest", size(std::max<int64_t>(leastMib, 1), leastCores));
  scheduling.insert("step", scheduler == Scheduler::kFair ? size(increment("memory-mb", "mb", 1024),
                                                                 increment("vcores", "vcores", 1))
                                                          : size(leastMib, leastCores));
  translation.queue("root").insert("largest", size(mostMib, mostCores));
}

void importFifo(Translation& translation) {
  translation.section("scheduling").insert("memory_only", true);
  translation.section("preemption").insert("enabled", false);
  translation.section("locality") = toml::table{{"host_wait", "0s"}, {"rack_wait", "0s"}};
  translation.queue("root.default").insert("master_share", "none");
}

void importAdmins(Translation& translation) {
  const auto acl =
      translation.aclsEnabled ? translation.properties.raw("yarn.admin.acl") : std::nullopt;
  toml::table manager;
  translation.setAcl(manager, "admins", acl.value_or(" "), "yarn.admin.acl");
  if (const toml::array* admins = manager["admins"].as_array();
      admins != nullptr && !admins->empty()) {
    translation.section("manager") = manager;
  }
}

}  // namespace

toml::table& Translation::section(const std::string& name) {
  return *toml.emplace<toml::table>(name).first->second.as_table();
}

toml::table& Translation::queue(const std::string& path) {
  // The prefix keeps a queue that is named "root" apart from the root.
  const bool needsPrefix = path == "root" || path == "root.root" || path.starts_with("root.root.");
  return *section("queues")
              .emplace<toml::table>(needsPrefix ? path : path.substr(5))
              .first->second.as_table();
}

void Translation::addMapping(toml::table mapping) {
  toml.emplace<toml::array>("mappings").first->second.as_array()->push_back(std::move(mapping));
}

void Translation::setAcl(toml::table& target, const std::string& key, const std::string& acl,
                         const std::string& source) {
  toml::array names;
  if (absl::StripAsciiWhitespace(acl) != "*") {
    const size_t space = acl.find(' ');
    for (const std::string& user : splitList(acl.substr(0, space), ',')) {
      names.push_back(user);
    }
    for (const std::string& group :
         splitList(space == std::string::npos ? "" : acl.substr(space), ',')) {
      names.push_back("@" + group);
    }
  } else if (key == "submit") {
    names.push_back("*");
  } else {
    notices.push_back(source +
                      " is '*', which makes nobody an admin here; name the users or groups");
    return;
  }
  target.insert_or_assign(key, std::move(names));
}

std::vector<std::string> splitList(std::string_view text, char separator) {
  std::vector<std::string> items =
      absl::StrSplit(std::string(text), separator, absl::SkipWhitespace());
  for (std::string& item : items) {
    absl::StripAsciiWhitespace(&item);
  }
  return items;
}

std::string percentText(double percent) {
  return fmt::format("{:.10g}%", percent);
}

std::string mibText(int64_t mib) {
  return mib > 0 && mib % 1024 == 0 ? fmt::format("{}G", mib / 1024) : fmt::format("{}M", mib);
}

std::string msText(int64_t ms) {
  return ms % 1000 == 0 ? fmt::format("{}s", ms / 1000) : fmt::format("{}ms", ms);
}

std::string resourceName(std::string_view name) {
  const std::string last = absl::AsciiStrToLower(std::string(name.substr(name.rfind('/') + 1)));
  if (last == "memory-mb" || last == "mb") {
    return "memory";
  }
  return last == "vcores" || last == "cpu" ? "cores" : last;
}

void setAmount(toml::table& target, const std::string& resource, std::string_view amount) {
  target.is_inline(true);
  if (int64_t whole = 0; absl::SimpleAtoi(std::string(amount), &whole) && whole >= 0) {
    resource == "memory" ? target.insert_or_assign(resource, mibText(whole))
                         : target.insert_or_assign(resource, whole);
  } else if (resource == "memory") {
    target.insert_or_assign(resource, mibText(parseMemoryMib(amount)));
  } else {
    throw Error("'{}' is not an amount of {}; give a whole number", amount, resource);
  }
}

}  // namespace hadoop

toml::table importHadoop(const std::vector<ConfigFile>& files, std::vector<std::string>& notices) {
  hadoop::Translation translation{{}, {}, notices};
  std::list<hadoop::XmlFile> documents;
  std::map<std::string, const hadoop::XmlFile*> byKind;
  for (const ConfigFile& file : files) {
    const hadoop::XmlFile& document = documents.emplace_back(file);
    const std::string top = document.root().name();
    if (top != "allocations" && top != "configuration") {
      throw Error(
          "{}: the top element is <{}>, but Hadoop's files have <configuration> or <allocations>",
          document.where(document.root()), top);
    }
    const std::string kind =
        top == "allocations" ? "fair-scheduler"
                             : (hadoop::isSiteFile(document) ? "yarn-site" : "capacity-scheduler");
    if (const auto [earlier, isNew] = byKind.emplace(kind, &document); !isNew) {
      throw Error(
          "{} and {} are both a {}.xml, and a configuration has one; give them one at a time",
          earlier->second->name(), file.name, kind);
    }
  }
  for (const char* kind : {"yarn-site", "capacity-scheduler"}) {
    if (byKind.contains(kind)) {
      translation.properties.add(*byKind[kind], notices);
    }
  }
  const auto scheduler =
      hadoop::chooseScheduler(translation.properties, byKind.contains("fair-scheduler"));
  translation.aclsEnabled = translation.properties.flag("yarn.acl.enable", false);
  hadoop::importSizes(translation, scheduler);
  hadoop::importAdmins(translation);
  std::function<std::string(const std::string&)> hint = [](const std::string&) { return ""; };
  if (scheduler == hadoop::Scheduler::kCapacity) {
    hint = hadoop::importCapacity(translation, byKind.contains("capacity-scheduler"));
  } else if (scheduler == hadoop::Scheduler::kFair) {
    hadoop::importFair(translation, byKind["fair-scheduler"]);
  } else {
    hadoop::importFifo(translation);
  }
  translation.properties.reportUnread(notices, hint);
  return std::move(translation.toml);
}

}  // namespace heddle
