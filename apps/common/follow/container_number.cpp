#include "apps/common/follow/container_number.hpp"

#include <vector>

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "actors/model/error.hpp"

namespace heddle {

std::string containerNamedBy(WireClient& client, const AppId& app, const std::string& text) {
  uint64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) {
    return text;
  }
  std::vector<std::string> ids;
  for (const Report& report : client.containers(app)) {
    const ContainerId id = ContainerId::of(*report);
    if (id.number % (uint64_t{1} << ContainerId::kSequenceBits) == number) {
      ids.push_back(id.text());
    }
  }
  if (ids.empty()) {
    throw Error("application {0} has no container {1}; 'heddle status {0} --containers' lists them",
                app.number, number);
  }
  if (ids.size() > 1) {
    throw Error(
        "application {} has more than one container {}, as numbers begin again with each "
        "start of the manager; give {}",
        app.number, number, fmt::join(ids, " or "));
  }
  return ids.front();
}

}  // namespace heddle
