#include "actors/scheduler/index/free_space.hpp"

#include "tests/unit/harness.hpp"

namespace heddle::unit {

TEST_CASE("the free-space index finds room exactly when a scan would") {
  CHECK(rc::check([] {
    scheduler::FreeSpace index;
    std::vector<scheduler::Vector> free;
    for (int step = 0; step < 80; ++step) {
      if (free.empty() || pick(0, 2) == 0) {
        free.emplace_back();
        index.addSlot();
      }
      const size_t slot = pick(0, std::ssize(free) - 1);
      index.set(slot, free[slot] = {pick(0, 8), pick(0, 8)});
      const scheduler::Vector size{pick(1, 8), pick(1, 8)};
      const auto found = index.find(size, pick(0, 1) == 0, [](size_t) { return true; });
      RC_ASSERT(found.has_value() ==
                std::ranges::any_of(free, [&](const auto& room) { return size.fitsIn(room); }));
      RC_ASSERT(size.fitsIn(found ? free.at(*found) : size));
      ptrdiff_t offered = 0;
      RC_ASSERT(!index.find(size, pick(0, 1) == 0, [&](size_t) { return ++offered == 0; }));
      RC_ASSERT(offered ==
                std::ranges::count_if(free, [&](const auto& room) { return size.fitsIn(room); }));
    }
  }));
}

}  // namespace heddle::unit
