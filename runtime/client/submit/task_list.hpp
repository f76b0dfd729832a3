#pragma once

#include "actors/policy/inline_scripts.hpp"
#include "runtime/client/submission.hpp"

// The two ways of saying what a batch's tasks are.
namespace heddle {

// One task for each number in a range like "1-100". Throws Error.
void parseArray(std::string_view range, Submission::Batch& batch);

// One task for each line that is not blank. Line ends and a byte order mark are dropped; all else
// is kept as it is. A line that would become code in one of the scripts is refused.
void parseLines(std::string_view text, std::string_view name, const InlineScripts& scripts,
                Submission::Batch& batch);

}  // namespace heddle
