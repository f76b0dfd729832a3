#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

// How users share a limit. What can be taken back is taken from the heaviest holder. What cannot is
// refused to heavy holders while some is still free.
namespace heddle {

constexpr double kUsualHeadroom = 0.1;

// Whether one who holds `held` of a limit may take `amount` more, while `used` is taken in all.
// They must leave about as much free as they hold, but never more than `headroom` of the limit. So
// a lone holder gets all but that, and one who holds nothing gets the last place.
bool leavesEnough(int64_t held, int64_t amount, int64_t used, int64_t limit,
                  double headroom = kUsualHeadroom);

// Who holds how much of one limit. Each operation takes logarithmic time.
class SharedLimit {
public:
  // Among equal holders, the one with the lowest `since`, as last given, is the heaviest.
  void add(const std::string& holder, int64_t change, uint64_t since = 0);

  [[nodiscard]] int64_t total() const { return total_; }
  [[nodiscard]] int64_t heldBy(std::string_view holder) const;
  // Only while the total is above zero.
  [[nodiscard]] std::string heaviest() const { return std::get<std::string>(*ranks_.begin()); }

  [[nodiscard]] bool allows(std::string_view holder, int64_t amount, int64_t limit,
                            double headroom = kUsualHeadroom) const {
    return leavesEnough(heldBy(holder), amount, total_, limit, headroom);
  }

private:
  struct Holding {
    int64_t amount = 0;
    uint64_t since = 0;
  };

  int64_t total_ = 0;
  std::map<std::string, Holding, std::less<>> holdings_;        // None of them is zero.
  std::set<std::tuple<int64_t, uint64_t, std::string>> ranks_;  // The same, with amounts negated.
};

}  // namespace heddle
