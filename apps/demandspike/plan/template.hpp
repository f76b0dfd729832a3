#pragma once

#include <random>
#include <vector>

#include "apps/demandspike/basics.hpp"

namespace demandspike {

using Random = std::mt19937_64;

// Letters and digits.
void appendRandom(std::string& out, size_t length, Random& random);

// Text in which {{counter}}, {{random}} and {{random:LENGTH}} differ for each request. Anything
// else stands for itself.
class Template {
public:
  explicit Template(std::string_view text);

  // Throws Error if `text` has what looks like a mistyped placeholder.
  static void check(std::string_view text);

  [[nodiscard]] bool varies() const { return !pieces_.empty(); }
  [[nodiscard]] size_t longest() const;

  // The whole text, unless it varies.
  [[nodiscard]] std::string_view tail() const { return tail_; }

  void appendTo(std::string& out, uint64_t counter, Random& random) const;

private:
  struct Piece {
    std::string before;
    size_t randomLength;  // Zero for the counter.
  };

  std::vector<Piece> pieces_;
  std::string tail_;
};

}  // namespace demandspike
