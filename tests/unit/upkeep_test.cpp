// What the manager's process tidies on a timer.
#include <fstream>

#include <nlohmann/json.hpp>

#include "runtime/auth/audit.hpp"
#include "runtime/manager/uploads.hpp"
#include "runtime/os/scratch_folder.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {

TEST_CASE("any flood of refusals takes few lines of the audit log, and all are counted") {
  const ScratchFolder folder(std::filesystem::temp_directory_path());
  AuditLog audit(folder.path() / "audit.log");
  constexpr int kRefusals = 20'000;
  for (int number = 0; number < kRefusals; ++number) {
    const auto who = identity(wire::Role::USER, fmt::format("user-{}", number / 40));
    audit.recordRefusal(*who, "kill", fmt::format("there is no application {}", number % 30));
  }
  audit.writeFolded();
  std::ifstream file(folder.path() / "audit.log");
  int lines = 0;
  int counted = 0;
  for (std::string line; std::getline(file, line); ++lines) {
    counted += nlohmann::json::parse(line)["count"].get<int>();
  }
  CHECK(counted == kRefusals);
  CHECK(lines <= 301);
  CHECK(audit.recordRefusal(*identity(wire::Role::USER, "user-0"), "kill", "again"));
}

TEST_CASE("an upload goes once no connection holds its submission") {
  const ScratchFolder folder(std::filesystem::temp_directory_path());
  const Inputs inputs(folder.path());
  Uploads uploads(folder.path(), inputs);
  for (const char* name : {"held.user", "left.user", "old.user"}) {
    inputs.upload(name, 0, "line\n");
  }
  uploads.hold("held.user");
  uploads.dropUnlessHeld("held.user");
  uploads.dropUnlessHeld("left.user");
  uploads.dropAbandoned();
  CHECK(inputs.uploadNames().size() == 2);
  uploads.dropAbandoned();
  CHECK(inputs.uploadNames() == std::vector<std::string>{"held.user"});
}

}  // namespace heddle::unit
