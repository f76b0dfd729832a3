// The caps on users: `scheduling.max_per_user`, and its exceptions in `users.NAME.max`.
#include <string>
#include <vector>

#include "runtime/config/policy_config.hpp"

namespace heddle {
namespace {

struct CapSetting {
  std::string user;
  std::string resource;
  int64_t amount;
};

void readCaps(const std::string& user, const toml::node& value, std::vector<CapSetting>& caps) {
  if (isWord(value, "none")) {
    for (size_t index = 0; index < caps.size() && caps[index].user.empty(); ++index) {
      caps.push_back({user, caps[index].resource, -1});
    }
    return;
  }
  if (!value.is_table()) {
    throw Error(R"(this must be a size, like { gpu = 2, memory = "64G" }, or "none")");
  }
  for (const auto& [resource, amount] : *value.as_table()) {
    const bool isNone = isWord(amount, "none");
    const toml::value<int64_t> zero(
        0);  // The name of a resource is checked even without an amount.
    const int64_t most =
        asAmount(resource.str(), isNone ? static_cast<const toml::node&>(zero) : amount);
    caps.push_back({user, std::string(resource.str()), isNone ? -1 : most});
  }
}

}  // namespace

void readUserCaps(const TomlSection& top, wire::Policy::Builder out) {
  std::vector<CapSetting> caps;
  top.section("scheduling").with("max_per_user", [&](auto& value) { readCaps("", value, caps); });
  const TomlSection users = top.section("users");
  for (const std::string& user : users.keys()) {
    users.section(user).with("max", [&](auto& value) {
      if (user.empty()) {
        throw Error("this names no user; for everyone, set scheduling.max_per_user");
      }
      readCaps(user, value, caps);
    });
  }
  if (caps.empty()) {
    return;
  }
  auto list = out.initUserCaps(caps.size());
  for (unsigned index = 0; index < caps.size(); ++index) {
    list[index].setUser(caps[index].user);
    list[index].setResource(caps[index].resource);
    list[index].setAmount(caps[index].amount);
  }
}

}  // namespace heddle
