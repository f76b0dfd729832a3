#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/policy/commands/output_names.hpp"
#include "runtime/client/submission.hpp"

namespace heddle {

// Refuses names of output files that two tasks would share, or that an input would lead astray.
class OutputCheck {
public:
  // `inputName` is empty if the tasks have no inputs. Throws Error, as `add` does.
  OutputCheck(const Command& command, std::string inputName,
              const std::vector<std::string>& columns);

  // Whether further tasks can still show anything new.
  [[nodiscard]] bool wantsMore() const;
  // `line` is zero for a task with no input.
  void add(const OutputName::Task& task, uint32_t line);

private:
  struct Stream {
    OutputName name;
    std::string plain;  // What it would be with harmless inputs.
  };
  struct Use {
    uint32_t by;  // The task's line, or else its number.
    bool asFolder;
  };

  [[nodiscard]] static std::string problemWith(const std::string& name, const Stream& stream);
  [[nodiscard]] std::string claim(const std::string& name, uint32_t by);

  std::string inputName_;
  std::vector<Stream> streams_;
  bool usesInput_ = false;
  uint32_t added_ = 0;
  // By two hashes of each path, so that the memory does not depend on its length.
  absl::flat_hash_map<std::pair<size_t, size_t>, Use> uses_;
};

// Work with shipped files starts in a folder that is deleted, so its relative names are made to
// start from the submitter's. Throws Error if there is none.
void anchorOutputFiles(Submission& submission);

}  // namespace heddle
