#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

namespace heddle {

struct Account {
  std::string name;
  uid_t uid;
  gid_t gid;
  std::string home;

  [[nodiscard]] bool isSystem() const { return uid < 1000 || uid == 65534; }
  [[nodiscard]] std::vector<gid_t> groups() const;  // The primary one first.
  [[nodiscard]] std::vector<std::string> groupNames() const;
};

std::optional<Account> findAccount(const std::string& name);

// If the system has no name for the user, the name is the number.
Account accountOf(uid_t uid);

}  // namespace heddle
