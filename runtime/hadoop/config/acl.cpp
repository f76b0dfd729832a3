// Hadoop's access control lists.
#include "actors/policy/policy.hpp"
#include "runtime/hadoop/config/import.hpp"

namespace heddle::hadoop {
namespace {

struct Acl {
  bool everyone = false;
  toml::array names{};  // As Heddle writes them.
};

// Users, a space, and groups. A star is everyone only as the whole of either list.
Acl parseAcl(const std::string& text, const std::string& source,
             std::vector<std::string>& notices) {
  const size_t space = std::min(text.size(), text.find(' '));
  Acl acl;
  for (const bool areGroups : {false, true}) {
    const std::string list = areGroups ? text.substr(space) : text.substr(0, space);
    if (trimmed(list) == "*") {
      acl.everyone = true;
      continue;
    }
    for (const std::string& name : splitList(list, ",\n")) {
      // To Hadoop these are only odd names, but Heddle would take them for everyone or a group.
      if (name == "*" || (!areGroups && name.starts_with('@'))) {
        notices.push_back(fmt::format(
            "{}: '{}' has no effect; {}", source, name,
            name == "*" ? "a star means everyone only by itself" : "groups follow a space"));
      } else {
        acl.names.push_back(areGroups ? "@" + name : name);
      }
    }
  }
  return acl;
}

}  // namespace

void Translation::setAdmins(toml::table& target, const std::string& text,
                            const std::string& source) {
  Acl acl = parseAcl(text, source, notices);
  if (acl.everyone) {
    notices.push_back(source +
                      " has a '*', which makes nobody an admin here; name the users or groups");
  }
  if (!acl.names.empty()) {
    target.insert_or_assign("admins", std::move(acl.names));
  }
}

void Translation::setSubmitters(const std::string& path, const std::string& text,
                                const std::string& source) {
  const toml::array everyone{"*"};
  const Acl acl = parseAcl(text, source, notices);
  queue(path).insert_or_assign("submit", acl.everyone ? everyone : acl.names);
  for (std::string above = parentOf(path); !acl.everyone && !above.empty();
       above = parentOf(above)) {
    if (const toml::array* names = queue(above)["submit"].as_array();
        names != nullptr && *names == everyone) {
      notices.push_back(fmt::format(
          "{} keeps nobody out, since everyone may submit to {}; give that an ACL of one space",
          source, above));
      return;
    }
  }
}

}  // namespace heddle::hadoop
