#pragma once

#include <set>

#include "runtime/config/config.hpp"
#include "runtime/config/toml_section.hpp"
#include "runtime/hadoop/config/java_text.hpp"
#include "runtime/hadoop/config/properties.hpp"

// Translates Hadoop's files into the TOML that means the same, with Hadoop's defaults written out.
namespace heddle {

toml::table importHadoop(const std::vector<ConfigFile>& files, std::vector<std::string>& notices);

namespace hadoop {

// What both schedulers' translations write to.
struct Translation {
  Properties properties;
  toml::table toml;
  std::vector<std::string>& notices;
  bool aclsEnabled = false;

  toml::table& section(const std::string& name);
  toml::table& queue(const std::string& path);  // "root.a.b".
  void addMapping(toml::table mapping);

  // Each takes Hadoop's "users groups". A `*` opens a queue to all, but makes nobody an admin.
  void setSubmitters(const std::string& path, const std::string& text, const std::string& source);
  void setAdmins(toml::table& target, const std::string& text, const std::string& source);
};

inline const std::string kPrefix = "yarn.scheduler.capacity.";

// Returns a hint for a key that has had no effect, or nothing.
std::function<std::string(const std::string&)> importCapacity(Translation& translation,
                                                              bool queuesRequired);
void importMappings(Translation& translation);
void importPreemption(Translation& translation);
std::string hintFor(const std::string& key, const std::set<std::string>& paths, bool aclsEnabled);
void importFair(Translation& translation, XmlElement allocations);

// Ten years, which is the longest duration that a configuration may have.
constexpr int64_t kLongestWaitMs = int64_t{3650} * 24 * 3600 * 1000;

std::string percentText(double percent);
std::string msText(int64_t ms);

// Heddle's name for one of Hadoop's resources, and an amount of it as TOML. Throws Error.
std::string resourceName(std::string_view name);
void setAmount(toml::table& target, const std::string& resource, int64_t amount);
void setAmount(toml::table& target, const std::string& resource, std::string_view amount);
toml::table sizeTable(int64_t mib, int64_t cores);

// "4096", "4Gi" or "4G", of which the last counts in thousands.
std::optional<int64_t> mibWithYarnUnit(std::string_view text);

// "1024 mb, 2 vcores", "memory-mb=1024, vcores=2", "50% memory, 30% cpu" or "50%". Throws Error.
void setFairResources(toml::table& target, const std::string& key, const std::string& text);

}  // namespace hadoop
}  // namespace heddle
