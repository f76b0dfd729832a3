#include "runtime/config/etcd_config.hpp"

#include <absl/strings/str_split.h>

#include "actors/model/limits.hpp"
#include "actors/model/owned.hpp"
#include "actors/model/text.hpp"
#include "runtime/config/units.hpp"

namespace heddle {
namespace {

void readStoreUrl(const std::string& url, wire::EtcdSettings::Builder out) {
  constexpr std::string_view kScheme = "etcd://";
  if (url == "sqlite") {
    return;
  }
  if (!url.starts_with(kScheme)) {
    throw Error(R"(this is neither "sqlite" nor like "etcd://host1:2379,host2:2379/heddle")");
  }
  const size_t slash = std::min(url.find('/', kScheme.size()), url.size());
  std::vector<std::string> members =
      absl::StrSplit(url.substr(kScheme.size(), slash - kScheme.size()), ',');
  for (std::string& member : members) {
    absl::StripAsciiWhitespace(&member);
    member += member.find(':') == std::string::npos || member.ends_with(']') ? ":2379" : "";
    requireAddress(member);
  }
  const std::string prefix = url.substr(slash, url.find_last_not_of('/') + 1 - slash);
  if (prefix.size() > limits::kNameBytes || prefix.find(':') != std::string::npos) {
    throw Error("the path after the members has at most {} bytes, and no colon",
                limits::kNameBytes);
  }
  copyInto(out.initMembers(members.size()), members);
  out.setPrefix(prefix.empty() ? "/heddle" : prefix);
}

uint32_t asLeaseSeconds(const toml::node& value) {
  const auto seconds =
      std::chrono::ceil<std::chrono::seconds>(parseDuration(asText(value))).count();
  if (seconds < 2 || seconds > 600) {
    throw Error("give from 2s to 10m");
  }
  return seconds;
}

}  // namespace

void readEtcdSettings(const TomlSection& top, wire::EtcdSettings::Builder out,
                      std::vector<std::string>& notices) {
  top.with("store", [&](auto& value) { readStoreUrl(asText(value), out); });
  const TomlSection etcd = top.section("etcd");
  etcd.allowOnly(
      {"ca_file", "cert_file", "key_file", "user", "password_file", "shared_folder", "lease"});
  etcd.with("ca_file", [&](auto& value) { out.setCaFile(asFullPath(value)); });
  etcd.with("cert_file", [&](auto& value) { out.setCertFile(asFullPath(value)); });
  etcd.with("key_file", [&](auto& value) { out.setKeyFile(asFullPath(value)); });
  etcd.with("user", [&](auto& value) { out.setUser(asText(value)); });
  etcd.with("password_file", [&](auto& value) { out.setPasswordFile(asFullPath(value)); });
  etcd.with("shared_folder", [&](auto& value) { out.setSharedFolder(asFullPath(value)); });
  etcd.with("lease", [&](auto& value) { out.setLeaseSeconds(asLeaseSeconds(value)); });

  if (!out.hasMembers()) {
    if (!etcd.keys().empty()) {
      top.fail("etcd", R"(this needs store = "etcd://...", above every table)");
    }
    return;
  }
  if (out.hasCertFile() != out.hasKeyFile() || (out.hasCertFile() && !out.hasCaFile())) {
    top.fail("etcd", "a client certificate needs all of cert_file, key_file and ca_file");
  }
  if (out.hasUser() != out.hasPasswordFile()) {
    top.fail("etcd", "a user needs both user and password_file");
  }
  const bool isRemote = !std::ranges::all_of(strings(out.asReader().getMembers()), isLoopback);
  if (isRemote && out.hasUser() && !out.hasCaFile()) {
    notices.emplace_back(
        "the password of etcd.user and the cluster's keys cross the network as they are; have "
        "etcd use TLS, and set etcd.ca_file");
  }
  if (isRemote && !out.hasUser() && !out.hasCertFile()) {
    notices.emplace_back(
        "etcd holds the cluster's keys, and whoever reaches it can read them; have it "
        "require client certificates or a password, and set etcd.cert_file or etcd.user");
  }
  if (!out.hasSharedFolder()) {
    notices.emplace_back(
        "without etcd.shared_folder, --file, --archive and --each-line are refused");
  }
  if (const toml::node* advertised = top.section("manager").find("advertise");
      advertised == nullptr || !advertised->is_array()) {
    notices.emplace_back(
        "nodes follow a failover only to the managers listed in manager.advertise");
  }
}

}  // namespace heddle
