#pragma once

#include <functional>
#include <map>
#include <set>

#include <pugixml.hpp>

#include "runtime/config/config.hpp"
#include "runtime/config/toml_section.hpp"

// Translates Hadoop's files into the TOML that means the same, with Hadoop's defaults written out.
namespace heddle {

toml::table importHadoop(const std::vector<ConfigFile>& files, std::vector<std::string>& notices);

namespace hadoop {

class XmlFile {
public:
  explicit XmlFile(const ConfigFile& file);

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }
  [[nodiscard]] const std::string& name() const { return name_; }

  // "file:line".
  [[nodiscard]] std::string where(pugi::xml_node node) const {
    return whereAt(node.offset_debug());
  }

private:
  [[nodiscard]] std::string whereAt(ptrdiff_t offset) const;

  std::string name_;
  std::vector<ptrdiff_t> lineEnds_;
  pugi::xml_document document_;
};

// The <property> elements of Hadoop's configuration files. It notes which have been read.
class Properties {
public:
  void add(const XmlFile& file, std::vector<std::string>& notices);

  // As it was written, but with ${name} expanded. ACLs care about spaces.
  std::optional<std::string> raw(const std::string& key);
  std::string text(const std::string& key, const std::string& otherwise);
  double number(const std::string& key, double otherwise);
  int64_t whole(const std::string& key, int64_t otherwise);
  bool flag(const std::string& key, bool otherwise);
  [[nodiscard]] bool has(const std::string& key) const { return entries_.contains(key); }

  // What follows `prefix` in each key that has it.
  [[nodiscard]] std::vector<std::string> under(const std::string& prefix) const;

  [[noreturn]] void fail(const std::string& key, const std::string& problem) const;

  // Lists the keys that nothing has read, each with what `hint` has to say of it.
  void reportUnread(std::vector<std::string>& notices,
                    const std::function<std::string(const std::string&)>& hint) const;

private:
  struct Entry {
    std::string value;
    std::string where;
    bool read = false;
  };

  std::map<std::string, Entry> entries_;
  std::string firstFile_;
};

// What both schedulers' translations write to.
struct Translation {
  Properties properties;
  toml::table toml;
  std::vector<std::string>& notices;
  bool aclsEnabled = false;

  toml::table& section(const std::string& name);
  toml::table& queue(const std::string& path);  // "root.a.b".
  void addMapping(toml::table mapping);

  // Hadoop's "users groups". A `*` opens a queue to all, but makes nobody an admin.
  void setAcl(toml::table& target, const std::string& key, const std::string& acl,
              const std::string& source);
};

inline const std::string kPrefix = "yarn.scheduler.capacity.";

// Returns a hint for a key that has had no effect, or nothing.
std::function<std::string(const std::string&)> importCapacity(Translation& translation,
                                                              bool queuesRequired);
void importMappings(Translation& translation);
void importPreemption(Translation& translation);
std::string hintFor(const std::string& key, const std::set<std::string>& paths, bool aclsEnabled);
void importFair(Translation& translation, const XmlFile* allocations);

std::vector<std::string> splitList(std::string_view text, char separator);
std::string percentText(double percent);
std::string mibText(int64_t mib);
std::string msText(int64_t ms);

// Heddle's name for one of Hadoop's resources, and an amount of it as TOML. Throws Error.
std::string resourceName(std::string_view name);
void setAmount(toml::table& target, const std::string& resource, std::string_view amount);

}  // namespace hadoop
}  // namespace heddle
