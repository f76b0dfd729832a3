#include "runtime/hadoop/site.hpp"

#include <map>
#include <sstream>

#include <sys/stat.h>

#include <absl/strings/ascii.h>
#include <pugixml.hpp>

#include "actors/model/error.hpp"
#include "actors/model/owned.hpp"
#include "runtime/config/home.hpp"
#include "runtime/yarn/container.hpp"

namespace heddle::hadoop {
namespace {

namespace fs = std::filesystem;
using Properties = std::map<std::string, std::string>;

constexpr const char* kYarnSite = "yarn-site.xml";

// YARN's yarn.nodemanager.env-whitelist, and where Flink's guide puts Hadoop's jars.
constexpr auto kInherited =
    std::to_array({"JAVA_HOME", "HADOOP_HOME", "HADOOP_COMMON_HOME", "HADOOP_HDFS_HOME",
                   "HADOOP_YARN_HOME", "HADOOP_CLASSPATH", "PATH", "LANG", "TZ"});

Properties usualProperties() {
  return {
      {"yarn.application.classpath",
       "$HADOOP_CONF_DIR,$HADOOP_CLASSPATH,"
       "$HADOOP_COMMON_HOME/share/hadoop/common/*,$HADOOP_COMMON_HOME/share/hadoop/common/lib/*,"
       "$HADOOP_HDFS_HOME/share/hadoop/hdfs/*,$HADOOP_HDFS_HOME/share/hadoop/hdfs/lib/*,"
       "$HADOOP_YARN_HOME/share/hadoop/yarn/*,$HADOOP_YARN_HOME/share/hadoop/yarn/lib/*"},
      {"yarn.resourcemanager.connect.retry-interval.ms", "1000"},
      {"yarn.client.nodemanager-connect.retry-interval-ms", "1000"},
      {"yarn.scheduler.minimum-allocation-mb", "1"}};
}

// Clients and masters alike talk to a gateway on their own machine, which finds the manager.
Properties bindingProperties(wire::GatewaySettings::Reader settings) {
  return {{"yarn.resourcemanager.hostname", "127.0.0.1"},
          {"yarn.resourcemanager.address", fmt::format("127.0.0.1:{}", settings.getClientPort())},
          {"yarn.resourcemanager.scheduler.address",
           fmt::format("127.0.0.1:{}", settings.getMasterPort())},
          {"yarn.resourcemanager.ha.enabled", "false"},
          {"yarn.federation.enabled", "false"},
          {"yarn.timeline-service.enabled", "false"},
          {"yarn.log-aggregation-enable", "false"}};
}

// Empty if the site has no such file.
pugi::xml_document load(const Path& site, const char* name) {
  pugi::xml_document document;
  if (!site.empty() && fs::exists(site / name)) {
    if (const auto loaded = document.load_file((site / name).c_str()); !loaded) {
      throw Error("cannot read {}: {}", (site / name).string(), loaded.description());
    }
  }
  return document;
}

std::string textOf(pugi::xml_node property, const char* part) {
  return std::string(absl::StripAsciiWhitespace(property.child_value(part)));
}

std::string yarnSite(const Path& site, Properties binding) {
  pugi::xml_document document = load(site, kYarnSite);
  pugi::xml_node root = document.first_child().empty() ? document.append_child("configuration")
                                                       : document.first_child();
  Properties usual = usualProperties();
  const auto theirs = root.children("property");
  for (const pugi::xml_node property : std::vector(theirs.begin(), theirs.end())) {
    const std::string name = textOf(property, "name");
    usual.erase(name);
    if (binding.contains(name)) {
      root.remove_child(property);  // It might be final.
    }
  }
  binding.merge(usual);
  for (const auto& [name, value] : binding) {
    pugi::xml_node property = root.append_child("property");
    property.append_child("name").text() = name.c_str();
    property.append_child("value").text() = value.c_str();
  }
  document.prepend_child(pugi::node_comment)
      .set_value(" Heddle's gateway writes this at each start. Put your own in hadoop.site. ");
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

void publishFile(const Path& path, const std::string& bytes) {
  replaceFile(path, bytes, kPublicFile);
  chmod(path.c_str(), kPublicFile);  // Whatever the umask.
}

}  // namespace

void writeConfFolder(const Path& folder, wire::GatewaySettings::Reader settings) {
  const Path site = str(settings.getSite());
  makeFolder(folder, kPublicFolder);
  chmod(folder.c_str(), kPublicFolder);
  if (!site.empty() && (!fs::is_directory(site) || fs::equivalent(site, folder))) {
    throw Error("{} is not a folder of your own Hadoop settings; change hadoop.site",
                site.string());
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_symlink()) {
      fs::remove(entry);
    }
  }
  for (const auto& entry : site.empty() ? fs::directory_iterator() : fs::directory_iterator(site)) {
    if (const Path link = folder / entry.path().filename();
        link.filename() != kYarnSite && !fs::exists(link)) {
      fs::create_symlink(entry, link);
    }
  }
  publishFile(folder / kYarnSite, yarnSite(site, bindingProperties(settings)));
}

std::string usualScheme(wire::GatewaySettings::Reader settings) {
  const pugi::xml_document core = load(str(settings.getSite()), "core-site.xml");
  std::string scheme = "file";
  for (const pugi::xml_node property : core.first_child().children("property")) {
    const std::string name = textOf(property, "name");
    const std::string value = textOf(property, "value");
    if ((name == "fs.defaultFS" || name == "fs.default.name") &&
        value.find(":/") != std::string::npos) {
      scheme = value.substr(0, value.find(':'));
    }
  }
  return scheme;
}

void writeNodeEnvironment(const Path& folder, wire::NodeSpec::Gateway::Reader node) {
  Properties variables{{"HADOOP_CONF_DIR", folder},
                       {"NM_HOST", str(node.getHost())},
                       {"NM_PORT", std::to_string(node.getPort())},
                       {"NM_HTTP_PORT", "0"}};
  for (const char* name : kInherited) {
    if (!environmentValue(name).empty()) {
      variables[name] = environmentValue(name);
    }
  }
  std::string entries;
  for (const auto& [name, value] : variables) {
    entries += name + '=' + value + '\0';
  }
  publishFile(folder / yarn::kNodeEnvironmentFile, entries);
}

}  // namespace heddle::hadoop
