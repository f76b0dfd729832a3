#pragma once

#include <array>
#include <list>
#include <vector>

#include "actors/core/transitions.hpp"
#include "actors/model/ids.hpp"
#include "actors/scheduler/index/vector.hpp"
#include "actors/scheduler/state/common.hpp"

namespace heddle::scheduler {

enum class HoldKind : uint8_t {
  kReservation,        // Waits for containers to end by themselves. A leaf has at most one.
  kPinnedReservation,  // The same, for an ask that may run only on the nodes or racks it names.
  kClaim,              // Waits for the victims of preemption to go.
};

enum class HoldState : uint8_t {
  kTentative,  // Its nodes are being chosen. No queue is charged for it yet.
  kConfirmed,  // It is charged to its queues, and is placed once its space is empty.
  kDropped,    // It is being deleted.
};

enum class HoldEvent : uint8_t { kConfirm, kDrop };

using HoldTransition = Transition<HoldState, HoldEvent>;
inline constexpr std::array kHoldTransitions{
    HoldTransition{HoldState::kTentative, HoldEvent::kConfirm, HoldState::kConfirmed},
    HoldTransition{HoldState::kTentative, HoldEvent::kDrop, HoldState::kDropped},
    HoldTransition{HoldState::kConfirmed, HoldEvent::kDrop, HoldState::kDropped},
};

// Space that is kept for an ask's next container, or its whole gang, and hidden from other work.
struct Hold {
  struct Part {
    Node* node;
    int64_t count;  // Of containers.
  };

  Ask* ask = nullptr;
  HoldKind kind = HoldKind::kReservation;
  HoldState state = HoldState::kTentative;
  std::vector<Part> parts{};         // At most one for each node.
  int64_t count = 0;                 // The sum of the parts' counts.
  std::list<Hold>::iterator self{};  // In its partition's `reservations` or `claims`.
  Millis reviewAt = 0;               // A reservation is not considered for a move before this.
  mutable size_t laggard = 0;        // The part that was last found not to be ready.

  // Only a claim uses the fields below.
  bool forEmptyQueue = false;  // Its queue has nothing, and is due less than this one container.
  Vector queueUsedAtClaim{};
  Vector queueIdealAtClaim{};
  std::vector<ContainerId> victimsForMax{};  // They make room under a maximum, on any node.
  bool betweenUsers = false;  // Its victims are in its own leaf, so its queue gains nothing.
  bool recallsLoans = false;  // Its victims are all borrowed, so its queue need not be due it.

  [[nodiscard]] bool isClaim() const { return kind == HoldKind::kClaim; }
};

}  // namespace heddle::scheduler
