#include "runtime/node/launch/short_path.hpp"

#include <array>
#include <iterator>
#include <string>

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
  std::string text(target.native().size() + 1, '\0');
  return lstat(link.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         readlink(link.c_str(), text.data(), text.size()) == std::ssize(target.native()) &&
         text.starts_with(target.native());
}

}  // namespace

Path shortPathTo(const Path& folder, const std::string& mark) {
  const Path target = absolute(folder);
  // Every launch asks, and nearly always finds it made.
  for (const char* place : kLinkPlaces) {
    if (Path link = linkIn(place, mark); isOwnLink(link, target)) {
      return link;
    }
  }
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
