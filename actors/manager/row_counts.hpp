#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace heddle::manager {

// The tables that hold rows, each with how many.
class RowCounts {
public:
  void add(const char* table, size_t rows) {
    if (rows > 0) {
      tables_.emplace_back(table, rows);
    }
  }
  [[nodiscard]] const std::vector<std::pair<const char*, size_t>>& tables() const {
    return tables_;
  }

private:
  std::vector<std::pair<const char*, size_t>> tables_;
};

}  // namespace heddle::manager
