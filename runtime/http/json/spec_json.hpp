#pragma once

#include "runtime/http/json/report_json.hpp"

namespace heddle {

// What an application runs, from a spec without secrets. It leaves out what the application's own
// JSON has, so that the two can be merged.
Json specJson(wire::AppSpec::Reader spec);

// The words as one line that a shell reads back as those words.
std::string shellLine(const std::vector<std::string>& words);

}  // namespace heddle
