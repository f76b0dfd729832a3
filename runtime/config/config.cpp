#include "runtime/config/config.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include "actors/model/text.hpp"
#include "runtime/config/etcd_config.hpp"
#include "runtime/config/node_config.hpp"
#include "runtime/config/policy_config.hpp"
#include "runtime/config/proxy_user_config.hpp"
#include "runtime/config/units.hpp"

namespace heddle {
namespace {

// A manager that has no replica reads them all before it can serve.
constexpr uint64_t kContainersKeptInEtcd = 1'000'000;
constexpr uint64_t kUsageRowsKeptInEtcd = 500'000;

uint32_t asSeconds(const toml::node& value) {
  return std::chrono::ceil<std::chrono::seconds>(parseDuration(asText(value))).count();
}

// Peers send a heartbeat each second, so one second of silence proves nothing.
uint32_t asSilence(const toml::node& value) {
  const uint32_t seconds = asSeconds(value);
  if (seconds < 2) {
    throw Error("this is shorter than two heartbeats; give 2s or more");
  }
  return seconds;
}

std::string asAddresses(const toml::node& value) {
  const auto addresses = value.is_array() ? asTexts(value) : std::vector{asText(value)};
  if (addresses.empty()) {
    throw Error("this names no address; leave it out, or list each manager's");
  }
  std::ranges::for_each(addresses, requireAddress);
  return fmt::format("{}", fmt::join(addresses, ","));
}

void readHttpSettings(const TomlSection& top, wire::HttpSettings::Builder out) {
  const TomlSection http = top.section("http");
  http.allowOnly({"listen", "url", "cert_file", "key_file", "connections", "pages_domain"});
  http.with("connections", [&](auto& value) { out.setConnections(asPositive(value)); });
  http.with("listen", [&](auto& value) {
    out.setOff(absl::EqualsIgnoreCase(asText(value), "off"));
    if (!out.getOff()) {
      requireAddress(asText(value));
      out.setListen(asText(value));
    }
  });
  http.with("url", [&](auto& value) {
    const std::string url(absl::StripSuffix(asText(value), "/"));
    if (!url.starts_with("https://") || !isPlainName(hostOf(url))) {
      throw Error(R"(give the manager's name and port, like "https://heddle.example.org:7480")");
    }
    out.setUrl(url);
  });
  http.with("pages_domain", [&](auto& value) {
    const std::string domain = absl::AsciiStrToLower(asText(value));
    // An application's own label, of up to 31 characters, goes before it.
    if (domain.empty() || domain.size() > 220 || ("." + domain + ".").find("..") != domain.npos ||
        domain.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != domain.npos) {
      throw Error(R"(give a domain alone, with no star or port, like "pages.example.org")");
    }
    out.setPagesDomain(domain);
  });
  http.with("cert_file", [&](auto& value) { out.setCertFile(asFullPath(value)); });
  http.with("key_file", [&](auto& value) { out.setKeyFile(asFullPath(value)); });
  if (out.hasCertFile() != out.hasKeyFile()) {
    top.fail("http", "a certificate needs both cert_file and key_file");
  }
}

uint16_t asPort(const toml::node& value) {
  if (asPositive(value) > UINT16_MAX) {
    throw Error("this is not a port; give one from 1 to {}", UINT16_MAX);
  }
  return asPositive(value);
}

void readGateway(const TomlSection& hadoop, wire::GatewaySettings::Builder out) {
  hadoop.allowOnly({"enabled", "client_port", "master_port", "listen", "site"});
  hadoop.with("enabled", [&](auto& value) { out.setEnabled(asFlag(value)); });
  hadoop.with("client_port", [&](auto& value) { out.setClientPort(asPort(value)); });
  hadoop.with("master_port", [&](auto& value) { out.setMasterPort(asPort(value)); });
  hadoop.with("listen", [&](auto& value) {
    requireAddress(asText(value));
    // The default is left unset, so that writing it out is no change, and needs no restart.
    if (asText(value) != view(out.asReader().getListen())) {
      out.setListen(asText(value));
    }
  });
  hadoop.with("site", [&](auto& value) { out.setSite(asFullPath(value)); });
}

void readHistory(const TomlSection& history, wire::Config::History::Builder out) {
  history.allowOnly(
      {"age", "node_age", "min_age", "applications", "containers", "input_size", "usage_rows"});
  history.with("age", [&](auto& value) { out.setAgeSeconds(asSeconds(value)); });
  history.with("min_age", [&](auto& value) { out.setMinAgeSeconds(asSeconds(value)); });
  history.with("node_age", [&](auto& value) { out.setNodeAgeSeconds(asSeconds(value)); });
  history.with("applications", [&](auto& value) { out.setApplications(asCount(value)); });
  history.with("containers", [&](auto& value) { out.setContainers(asCount(value)); });
  history.with("usage_rows", [&](auto& value) { out.setUsageRows(asCount(value)); });
  history.with("input_size", [&](auto& value) { out.setInputMib(parseMemoryMib(asText(value))); });
}

void readSettings(const TomlSection& top, wire::Config::Builder out,
                  std::vector<std::string>& notices) {
  top.allowOnly({"store", "etcd", "manager", "http", "timeouts", "history", "node", "quarantine",
                 "scheduling", "locality", "backfill", "preemption", "queues", "mappings", "users",
                 "hadoop", "proxy_users"});

  const TomlSection manager = top.section("manager");
  manager.allowOnly(
      {"listen", "advertise", "admins", "credential_lifetime", "upload_space", "network_threads"});
  manager.with("network_threads", [&](auto& value) {
    constexpr uint32_t kMost = 32;
    if (!value.is_integer() || value.as_integer()->get() < 0 || value.as_integer()->get() > kMost) {
      throw Error("give a whole number up to {}, or 0 to follow the machine's cores", kMost);
    }
    out.setNetworkThreads(value.as_integer()->get());
  });
  manager.with("upload_space",
               [&](auto& value) { out.setUploadMib(parseMemoryMib(asText(value))); });
  manager.with("credential_lifetime",
               [&](auto& value) { out.setCredentialMs(uint64_t{1000} * asSilence(value)); });
  manager.with("listen", [&](auto& value) {
    requireAddress(asText(value));
    out.setListen(asText(value));
  });
  manager.with("advertise", [&](auto& value) { out.setAdvertise(asAddresses(value)); });
  manager.with("admins", [&](auto& value) {
    copyInto(out.initAdmins(asTexts(value).size()), asTexts(value));
  });

  const TomlSection timeouts = top.section("timeouts");
  timeouts.allowOnly({"node", "master", "grant", "stop"});
  timeouts.with("node", [&](auto& value) { out.getTimeouts().setNodeSeconds(asSilence(value)); });
  timeouts.with("master",
                [&](auto& value) { out.getTimeouts().setMasterSeconds(asSilence(value)); });
  timeouts.with("grant", [&](auto& value) { out.getTimeouts().setGrantSeconds(asSeconds(value)); });
  timeouts.with("stop", [&](auto& value) { out.getTimeouts().setStopSeconds(asSeconds(value)); });

  readEtcdSettings(top, out.initEtcd(), notices);
  if (out.getEtcd().hasMembers()) {
    out.getHistory().setContainers(kContainersKeptInEtcd);
    out.getHistory().setUsageRows(kUsageRowsKeptInEtcd);
  }

  readHistory(top.section("history"), out.getHistory());

  const TomlSection quarantine = top.section("quarantine");
  quarantine.allowOnly({"failures", "time", "max_share"});
  auto rules = out.getQuarantine();
  quarantine.with("failures", [&](auto& value) { rules.setFailures(asPositive(value)); });
  quarantine.with("time", [&](auto& value) { rules.setSeconds(asSeconds(value)); });
  quarantine.with("max_share", [&](auto& value) { rules.setMaxShare(asFraction(value)); });

  readHttpSettings(top, out.initHttp());
  readGateway(top.section("hadoop"), out.initGateway());
  readProxyUsers(top.section("proxy_users"), out);
  readNodeSettings(top.section("node"), out.initNode());
  readPolicy(top, out.initPolicy(), notices);
}

}  // namespace

Config Config::parse(const ConfigFile& file) {
  Config config{.toml = file.text};
  const toml::table table = parseToml(file.text, file.name);
  config.read(TomlSection(table, "", ""));
  return config;
}

void Config::read(const TomlSection& top) {
  settings = Owned<wire::Config>::build([&](auto out) { readSettings(top, out, notices); });
}

}  // namespace heddle
