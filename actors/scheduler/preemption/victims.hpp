#pragma once

#include "actors/scheduler/placement/ledger.hpp"
#include "actors/scheduler/preemption/candidates.hpp"
#include "actors/scheduler/preemption/ideal_shares.hpp"

namespace heddle::scheduler {

// Chooses which containers must go so that one other can be placed, during one round of preemption.
class VictimFinder {
public:
  enum class Scope : uint8_t {
    kOverIdeal,      // Only from queues that have more than their ideal share.
    kOverGuarantee,  // Also what others merely borrow, when free space is in the wrong places.
    kForEmptyQueue,  // For a queue with nothing: as the first, but never a queue's last container.
  };

  struct Eviction {
    Node* node = nullptr;
    std::vector<Allocation*> victims{};
  };

  // A position among the candidates: all borrowers' ordinary containers, then all their masters.
  struct Cursor {
    size_t turn = 0;  // A borrower's index. For masters, plus the number of borrowers.
    size_t index = 0;
  };

  // How far the search for one ask has come, so that its next container carries on from there.
  struct Search {
    const Ask& ask;
    Scope scope;
    Cursor next{};
    absl::flat_hash_map<uint32_t, std::vector<Allocation*>> candidatesByNode{};
    Node* last = nullptr;         // The node that was cleared last.
    Millis steadySince = kNever;  // What regainingSince returned for the ask.
    // With any `steadySince` before this, all that it passed over as protected would be so too.
    mutable Millis protectedBefore = kNever;
    mutable bool wasTooLarge = false;  // It passed over what a smaller gang might have taken.

    [[nodiscard]] bool metProtected() const { return protectedBefore != kNever; }
  };

  VictimFinder(const Partition& partition, const TotalsByQueue& totalsByQueue,
               const std::vector<QueueShare*>& leaves, wire::Preemption::Reader settings,
               Millis now);

  // A gang is claimed whole or not at all, so its own victims do not use up the round's allowance.
  void beginGang();

  // The least important victims that would make room on one node. No node if there are none.
  Eviction find(Search& search);

  // The same, on this node only.
  Eviction findOn(Node& node, const Search& search) const;

  // The least important victim under `parent`, on any node, that would reduce the shortfall.
  Allocation* findUnder(const QueueShare& parent, const Vector& shortfall, const Search& search);

  // Whether the ask may claim space on this node. Another ask's reservation there gives way only if
  // it is in another queue, and takes that queue past its ideal share.
  [[nodiscard]] bool mayUse(const Node& node, const Ask& ask) const;

private:
  static constexpr size_t kMaxSteps = 2'000'000;    // Bounds one round, whatever waits.
  static constexpr size_t kThoroughSteps = 50'000;  // After these, `unclearable_` is trusted.

  // A leaf that is over its guarantee, and may be preempted.
  struct Borrower {
    const QueueShare& leaf;
    const QueueTotals& totals;
    Vector allowance;        // What this round may take.
    Vector victimUseBefore;  // The leaf's `victimUse` before this round marked any.
    Candidates candidates;
    Vector victimUseBeforeGang{};  // The same, before the latest gang marked any.
  };

  // Notes in the search if it is.
  [[nodiscard]] bool isProtectedFrom(const Search& search, Millis startedAt) const;
  // The next container from the cursor on that may be taken, and would reduce `shortfall`.
  Allocation* nextVictim(Cursor& cursor, const Vector& shortfall, const Search& search);
  [[nodiscard]] Eviction choose(Node& node, const std::vector<Allocation*>& candidates,
                                const Search& search) const;
  [[nodiscard]] bool staysWithinGuarantee(const Ask& ask, const QueueShare& loser) const;
  [[nodiscard]] bool hasExcess(const Borrower& borrower, const Vector& shortfall,
                               const std::vector<Allocation*>& taken, const Search& search) const;
  [[nodiscard]] bool mayTake(const Allocation& victim, const Vector& shortfall,
                             const std::vector<Allocation*>& taken, const Search& search) const;

  const TotalsByQueue& totalsByQueue_;
  Millis now_;
  std::vector<Borrower> borrowers_;  // The one that is furthest over first.
  absl::flat_hash_map<const QueueShare*, size_t> indexOfBorrower_;
  std::set<std::pair<Resources, Scope>> unclearable_;
  size_t stepsLeft_ = kMaxSteps;
};

}  // namespace heddle::scheduler
