#pragma once

#include "apps/demandspike/measure/record.hpp"

// What a run's figures mean, in words.
namespace demandspike {

// Whether the load that left the workers was the load that was planned.
bool keptUp(const Tally& total);

// What a threshold came to: "212 ms", "3.1% in the 5s from 20s".
std::string findingOf(const Judge& judge);

// Why the run does not pass. It passes if there is nothing.
std::vector<std::string> problemsOf(const Plan& plan, const Results& results);

// What else its reader should know.
std::vector<std::string> notesOf(const Plan& plan, const Record& record);

}  // namespace demandspike
