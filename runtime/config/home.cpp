#include "runtime/config/home.hpp"

#include <cstdlib>

#include <unistd.h>

#include "actors/model/error.hpp"

namespace heddle {

std::string environmentValue(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Home Home::own() {
  if (const Path chosen = environmentValue("HEDDLE_HOME"); !chosen.empty()) {
    return {std::filesystem::absolute(chosen)};
  }
  if (const Path state = environmentValue("XDG_STATE_HOME"); state.is_absolute()) {
    return {state / "heddle"};
  }
  if (const Path user = environmentValue("HOME"); user.is_absolute()) {
    return {user / ".local/state/heddle"};
  }
  throw Error("neither HEDDLE_HOME nor HOME is set; set HEDDLE_HOME to the cluster's state folder");
}

Home Home::forClient() {
  const Home mine = own();
  const Home system{"/var/lib/heddle"};
  const auto hasSocket = [](const Home& home) { return access(home.socket().c_str(), F_OK) == 0; };
  return environmentValue("HEDDLE_HOME").empty() && !hasSocket(mine) && hasSocket(system) ? system
                                                                                          : mine;
}

bool Home::usesLogin() const {
  return access(socket().c_str(), F_OK) < 0 && access(login().c_str(), F_OK) == 0;
}

void Home::create() const {
  makeFolder(socket().parent_path(), kPublicFolder);
  for (const Path& folder : {managerFolder(), nodes(), logFile("").parent_path()}) {
    makeFolder(folder, kPrivateFolder);
  }
}

}  // namespace heddle
