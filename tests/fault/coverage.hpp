#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::explorer {

// How many seeds took one row of a transition table.
struct RowCount {
  uint64_t seeds = 0;
  std::string row;
};

// Call it after each seed.
void countRowsOfSeed();

// Of every row of every table, rarest first.
std::vector<RowCount> rowCounts();

}  // namespace heddle::explorer
