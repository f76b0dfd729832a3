#pragma once

#include <string>
#include <vector>

namespace heddle {

// What a command runs, seen through shells, interpreters and wrappers: "train.py" for
// `nice python -u train.py`. Everyone can read a name, so it is only ever that of a program, script
// or module. Where an option is unknown, and might take a secret, the search stops short.
std::string nameForCommand(const std::vector<std::string>& arguments);

}  // namespace heddle
