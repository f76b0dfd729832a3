#pragma once

#include <functional>
#include <string>
#include <vector>

#include "apps/common/command_line.hpp"
#include "runtime/client/submit/options.hpp"

// The options that `heddle run`, `heddle submit` and `heddle rerun` share.
namespace heddle::cli {

using FormEdit = std::function<void(SubmissionForm&)>;

// For any option but a switch. `take` gets an edit for each value, which throws Error if it is bad.
CLI::Option* addValuedFlag(CLI::App& command, const SubmitOption& option, const std::string& help,
                           const std::function<void(const FormEdit&)>& take);

// What --env gave.
struct GivenVariables {
  std::vector<std::string> patterns;
  std::vector<std::string> matched;  // By a pattern. A named variable overrides these.
  std::vector<std::string> named;
};

void addVariables(CLI::App& command, GivenVariables& variables);
// --file and --archive.
void addShipments(CLI::App& command, std::vector<Shipment>& files, const std::string& fileHelp);

}  // namespace heddle::cli
