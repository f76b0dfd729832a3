#pragma once

#include "actors/model/command.hpp"

// Which of the caller's variables travel with a command.
namespace heddle {

// The command as the submitter would run it: here, with their umask, and with the variables that
// choose software, the locale and the time zone. None of those is a secret.
Command commandFromHere(std::vector<std::string> arguments);

// NAME=value, or NAME for the value that it has here.
std::string parseVariable(const std::string& option);

// As in AWS_*.
bool isVariablePattern(std::string_view option);

// Each NAME=value here whose name matches, but for those that describe a container. Throws Error if
// there is none.
std::vector<std::string> variablesMatching(const std::string& pattern);

}  // namespace heddle
