#pragma once

#include "runtime/os/files.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {

struct Folder {
  std::string path = std::filesystem::temp_directory_path() / "heddle-store-XXXXXX";

  Folder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  [[nodiscard]] Path store() const { return path + "/store.db"; }
};

}  // namespace heddle::unit
