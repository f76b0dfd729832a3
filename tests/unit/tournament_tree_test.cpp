#include "actors/scheduler/index/tournament_tree.hpp"

#include <list>

#include "tests/unit/harness.hpp"

namespace heddle::unit {

TEST_CASE("a tournament tree's first member is the one that a scan would find") {
  struct Member {
    size_t slot = 0;
    scheduler::Rank rank;
    scheduler::SizeSet sizes = 0;
  };
  CHECK(rc::check([] {
    scheduler::TournamentTree<Member> tree;
    std::list<Member> members;
    for (uint64_t step = 0; step < 80; ++step) {
      if (members.empty() || pick(0, 1) == 0) {
        Member& joined = members.emplace_back();
        joined.slot = tree.add(&joined);
      }
      const auto member = std::next(members.begin(), pick(0, std::ssize(members) - 1));
      if (pick(0, 3) == 0) {
        tree.remove(member->slot);
        members.erase(member);
      } else {
        member->rank = {pick(0, 1), static_cast<double>(pick(0, 2)), member->slot};
        member->sizes = pick(0, 7);
        tree.set(member->slot, {member->rank, member->sizes});
      }
      const scheduler::SizeSet eligible = pick(0, 7);
      const Member* best = nullptr;
      for (const Member& each : members) {
        if ((each.sizes & eligible) != 0 && (best == nullptr || each.rank < best->rank)) {
          best = &each;
        }
      }
      RC_ASSERT(tree.first(eligible).member == best);
      size_t visited = 0;
      tree.forEach([&](const Member&) { ++visited; });
      RC_ASSERT(visited == members.size());
    }
  }));
}

}  // namespace heddle::unit
