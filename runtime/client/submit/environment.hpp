#pragma once

#include <string>
#include <string_view>
#include <vector>

// Which of the caller's variables travel with a command.
namespace heddle {

// NAME=value, or NAME for the value that it has here.
std::string parseVariable(const std::string& option);

// Whether an option has wildcards, as AWS_* does.
bool isVariablePattern(std::string_view option);

// Each NAME=value here whose name matches, but for those that describe a container. Throws Error if
// there is none.
std::vector<std::string> variablesMatching(const std::string& pattern);

}  // namespace heddle
