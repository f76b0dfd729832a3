#include "runtime/config/config.hpp"

#include <absl/strings/numbers.h>

#include "runtime/config/toml_section.hpp"
#include "runtime/config/units.hpp"

namespace heddle {
namespace {

std::chrono::seconds asSeconds(const toml::node& value) {
  return std::chrono::ceil<std::chrono::seconds>(parseDuration(asText(value)));
}

// Peers send a heartbeat each second, so one second of silence proves nothing.
std::chrono::seconds asSilence(const toml::node& value) {
  const auto seconds = asSeconds(value);
  if (seconds < std::chrono::seconds(2)) {
    throw Error("this is shorter than two heartbeats; give 2s or more");
  }
  return seconds;
}

std::string asAddress(const toml::node& value) {
  std::string address = asText(value);
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port == 0 || port > UINT16_MAX) {
    throw Error(R"('{}' is not a host and port; write it like "127.0.0.1:7420")", address);
  }
  return address;
}

}  // namespace

Config Config::parse(std::string_view text, const std::string& file) {
  const toml::table table = parseToml(text, file);
  const TomlSection top(table, "");
  top.allowOnly({"manager", "timeouts", "history"});
  Config config;

  const TomlSection manager = top.section("manager");
  manager.allowOnly({"listen", "advertise", "admins"});
  manager.read("listen", config.listen, asAddress);
  manager.read("advertise", config.advertise, asAddress);
  manager.read("admins", config.admins, asTexts);

  const TomlSection timeouts = top.section("timeouts");
  timeouts.allowOnly({"node", "master", "grant", "stop"});
  timeouts.read("node", config.timeouts.node, asSilence);
  timeouts.read("master", config.timeouts.master, asSilence);
  timeouts.read("grant", config.timeouts.grant, asSeconds);
  timeouts.read("stop", config.timeouts.stop, asSeconds);

  const TomlSection history = top.section("history");
  history.allowOnly({"age", "applications", "containers"});
  history.read("age", config.retention.age, asSeconds);
  history.read("applications", config.retention.applications, asCount);
  history.read("containers", config.retention.containers, asCount);
  return config;
}

}  // namespace heddle
