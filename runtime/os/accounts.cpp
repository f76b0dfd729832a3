#include "runtime/os/accounts.hpp"

#include <array>

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

namespace heddle {
namespace {

constexpr auto kNoGroup = static_cast<gid_t>(-1);

template <class Key, class LookUp>
std::optional<Account> lookUp(LookUp function, Key key) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  function(key, &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) {
    return std::nullopt;
  }
  return Account{entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir};
}

}  // namespace

std::vector<gid_t> Account::groups() const {
  std::vector<gid_t> ids(32);
  auto count = static_cast<int>(ids.size());
  while (getgrouplist(name.c_str(), gid, ids.data(), &count) < 0) {
    ids.resize(count);
  }
  ids.resize(count);
  return ids;
}

std::vector<std::string> Account::groupNames() const {
  std::vector<std::string> names;
  for (const gid_t id : gid == kNoGroup ? std::vector<gid_t>() : groups()) {
    if (const group* entry = getgrgid(id)) {
      names.emplace_back(entry->gr_name);
    }
  }
  return names;
}

std::optional<Account> findAccount(const std::string& name) {
  return lookUp(getpwnam_r, name.c_str());
}

Account accountOf(uid_t uid) {
  return lookUp(getpwuid_r, uid).value_or(Account{std::to_string(uid), uid, kNoGroup, "/"});
}

}  // namespace heddle
