#pragma once

#include "runtime/replay/workload.hpp"

// The files that a workload comes in. Each of these throws Error with the file and the line.
namespace heddle::replay {

// In whichever format it is, gzipped or not.
Workload loadWorkload(const std::string& path);

// In place of the workload's own.
void loadNodes(const std::string& path, Workload& workload);
// Likewise, with times that count from its first job.
void loadCalendar(const std::string& path, Workload& workload);

void readToml(std::string_view text, const std::string& file, Workload& workload);
void readTomlNodes(std::string_view text, const std::string& file, Workload& workload);
void readTomlCalendar(std::string_view text, const std::string& file, Workload& workload);
void readSwf(std::string_view text, const std::string& file, Workload& workload);
void readSls(std::string_view text, const std::string& file, Workload& workload);
void readSlsNodes(std::string_view text, const std::string& file, Workload& workload);

}  // namespace heddle::replay
