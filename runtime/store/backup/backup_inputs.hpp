#pragma once

#include <map>
#include <vector>

#include "runtime/store/input_check.hpp"
#include "runtime/store/inputs.hpp"
#include "runtime/store/sqlite/sqlite.hpp"

// Batches' lines and shipped files, on their way into a backup and out of it.
namespace heddle {

// Held open, since an application may finish, and its input go, while the records are copied.
class OpenInputs {
public:
  explicit OpenInputs(const Path& folder) : kept_(folder) {}

  void openNew();
  void copyInto(const Sqlite& backup) const;

private:
  struct Input {
    Fd file;
    Checksums checksums;
  };

  Inputs kept_;
  std::map<std::string, Input> inputs_;
};

void restoreInputs(const Sqlite& backup, const Path& folder);

// A line for each input that is not what was submitted.
std::vector<std::string> damagedInputs(const Sqlite& backup);
std::vector<std::string> damagedInputs(const Path& folder);

}  // namespace heddle
