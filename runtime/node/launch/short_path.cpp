#include "runtime/node/launch/short_path.hpp"

#include <array>

#include <sys/stat.h>
#include <unistd.h>

namespace heddle {
namespace {

// /run comes first: only root can write to it, and nothing cleans it.
constexpr std::array kLinkPlaces{"/run", "/tmp", "/dev/shm"};

Path linkIn(const char* place, const std::string& mark) {
  constexpr size_t kDigits = 8;
  return Path(place) / ("heddle-" + mark.substr(mark.find('=') + 1, kDigits));
}

// Anyone may take a free name in /tmp, but nobody else can replace what is ours.
bool isOwnLink(const Path& link, const Path& target) {
  struct stat status{};
  std::error_code noLink;
  return lstat(link.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         std::filesystem::read_symlink(link, noLink) == target;
}

}  // namespace

Path shortPathTo(const Path& folder, const std::string& mark) {
  const Path target = absolute(folder);
  for (const char* place : kLinkPlaces) {
    Path link = linkIn(place, mark);
    if (symlink(target.c_str(), link.c_str()) == 0 || isOwnLink(link, target)) {
      return link;
    }
  }
  return folder;
}

void refreshShortPath(const Path& folder, const std::string& mark) {
  utimensat(AT_FDCWD, shortPathTo(folder, mark).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

void removeShortPath(const std::string& mark) {
  for (const char* place : kLinkPlaces) {
    if (std::error_code absent; is_symlink(linkIn(place, mark), absent)) {
      unlink(linkIn(place, mark).c_str());
    }
  }
}

}  // namespace heddle
