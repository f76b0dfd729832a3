#include "actors/scheduler/index/tournament_tree.hpp"

#include <list>

#include "tests/unit/harness.hpp"

namespace heddle::unit {

TEST_CASE("a line's first member is the one that a scan would find") {
  struct Member {
    size_t slot = 0;
    scheduler::Rank rank;
    scheduler::Shapes shapes = 0;
  };
  CHECK(rc::check([] {
    scheduler::Line<Member> line;
    std::list<Member> members;
    for (uint64_t step = 0; step < 80; ++step) {
      if (members.empty() || pick(0, 1) == 0) {
        Member& joined = members.emplace_back();
        joined.slot = line.add(&joined);
      }
      const auto member = std::next(members.begin(), pick(0, std::ssize(members) - 1));
      if (pick(0, 3) == 0) {
        line.remove(member->slot);
        members.erase(member);
      } else {
        member->rank = {pick(0, 1), static_cast<double>(pick(0, 2)), member->slot};
        member->shapes = pick(0, 7);
        line.set(member->slot, {member->rank, member->shapes});
      }
      const scheduler::Shapes open = pick(0, 7);
      const Member* best = nullptr;
      for (const Member& each : members) {
        if ((each.shapes & open) != 0 && (best == nullptr || each.rank < best->rank)) {
          best = &each;
        }
      }
      RC_ASSERT(line.first(open).member == best);
      size_t visited = 0;
      line.forEach([&](const Member&) { ++visited; });
      RC_ASSERT(visited == members.size());
    }
  }));
}

}  // namespace heddle::unit
