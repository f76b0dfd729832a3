#pragma once

#include "actors/policy/inline_scripts.hpp"
#include "runtime/client/connection/wire_client.hpp"

// The two ways of saying what a batch's tasks are.
namespace heddle {

// "1-100".
void parseArray(std::string_view range, Submission::Batch& batch);

// One task for each line that is not blank. Line ends and a byte order mark are dropped; all else
// is kept as it is. A line that would become code in one of the scripts is refused.
void parseLines(std::string_view text, std::string_view name, const InlineScripts& scripts,
                Submission::Batch& batch);

}  // namespace heddle
