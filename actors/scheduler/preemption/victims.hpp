#pragma once

#include "actors/scheduler/placement/ledger.hpp"
#include "actors/scheduler/preemption/candidates.hpp"
#include "actors/scheduler/preemption/ideal_shares.hpp"

namespace heddle::scheduler {

// Chooses which containers must go so that one other can be placed, during one round of preemption.
class VictimFinder {
public:
  enum class Reach : uint8_t {
    kOverIdeal,      // Only from queues that have more than their ideal share.
    kOverGuarantee,  // Also what others merely borrow, when free space is in the wrong places.
    kForStarter,     // For a queue with nothing: as the first, but never a queue's last container.
  };

  struct Clearing {
    Node* node = nullptr;
    std::vector<Allocation*> victims{};
  };

  // A place in the order of victims: each payer's other containers in turn, then each one's
  // masters.
  struct Cursor {
    size_t turn = 0;
    size_t index = 0;
  };

  // How far the search for one ask has come, so that its next container carries on from there.
  struct Search {
    const Ask& ask;
    Reach reach;
    Cursor next{};
    absl::flat_hash_map<uint32_t, std::vector<Allocation*>> gathered{};  // By node.
    Node* last = nullptr;
    Millis steadySince = kNever;   // For isLeftToRun,
    mutable bool leftAny = false;  // and whether that has spared a container.
  };

  VictimFinder(const Partition& partition, const Standings& standings,
               const std::vector<const Share*>& leaves, wire::Preemption::Reader settings,
               Millis now);

  // The least important victims that clear one node, or no node if there are none.
  Clearing find(Search& search);

  // The same, on this node only.
  Clearing findOn(Node& node, const Search& search) const;

  // The least important victim under `parent` that would make up some of the shortfall, on any
  // node.
  Allocation* findUnder(const Share& parent, const Vector& shortfall, const Search& search);

  // A reservation gives way only to another queue, and only if it takes its own past its ideal
  // share.
  [[nodiscard]] bool mayUse(const Node& node, const Ask& ask) const;

private:
  static constexpr size_t kLooks = 2'000'000;  // Bounds one round, whatever waits.
  static constexpr size_t kThoroughLooks = 50'000;

  // A leaf that is over its guarantee, and may be preempted.
  struct Payer {
    const Share& leaf;
    const Standing& standing;
    Vector allowance;  // What this round may take.
    Vector leavingBefore;
    Candidates candidates;
  };

  // The next one of a payer that could make up some of `shortfall`, if any.
  Allocation* advance(Cursor& cursor, const Vector& shortfall, const Search& search);
  [[nodiscard]] Clearing choose(Node& node, const std::vector<Allocation*>& candidates,
                                const Search& search) const;
  [[nodiscard]] bool staysWithinGuarantee(const Ask& ask, const Share& loser) const;
  [[nodiscard]] bool owes(const Payer& payer, const Vector& shortfall,
                          const std::vector<Allocation*>& taken, const Search& search) const;
  [[nodiscard]] bool mayTake(const Allocation& victim, const Vector& shortfall,
                             const std::vector<Allocation*>& taken, const Search& search) const;

  const Standings& standings_;
  Millis now_;
  std::vector<Payer> payers_;  // The one that is furthest over first.
  absl::flat_hash_map<const Share*, size_t> turns_;
  std::set<std::pair<Resources, Reach>> hopeless_;
  size_t looksLeft_ = kLooks;
};

}  // namespace heddle::scheduler
