#pragma once

#include <cstdlib>
#include <functional>
#include <vector>

#include <grp.h>
#include <unistd.h>

#include "runtime/os/accounts.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// Does simple work on files with a user's rights, without the new process that `runAs` costs.
// Root's rights can be taken back meanwhile, so work that parses the user's data belongs in
// `runAs`.
class BorrowedRights {
public:
  explicit BorrowedRights(const Account& user) : user_(user) {}

  void with(const std::function<void()>& work) {
    if (user_.uid == geteuid()) {
      work();
      return;
    }
    if (groups_.empty()) {
      groups_ = user_.groups();
      ownGroups_.resize(getgroups(0, nullptr));
      check(getgroups(static_cast<int>(ownGroups_.size()), ownGroups_.data()), "list its groups");
    }
    const auto giveBack = kj::defer([this] {
      if (seteuid(getuid()) < 0 || setegid(getgid()) < 0 ||
          setgroups(ownGroups_.size(), ownGroups_.data()) < 0) {
        std::abort();
      }
    });
    if (setgroups(groups_.size(), groups_.data()) < 0 || setegid(user_.gid) < 0 ||
        seteuid(user_.uid) < 0) {
      throwSystemError("become " + user_.name);
    }
    work();
  }

private:
  const Account& user_;
  std::vector<gid_t> groups_;
  std::vector<gid_t> ownGroups_;
};

}  // namespace heddle
