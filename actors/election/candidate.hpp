#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "actors/core/transitions.hpp"

namespace heddle::election {

// On a clock that never goes back, and runs on while the machine sleeps.
using Time = std::chrono::milliseconds;

// What the leader's key holds. The name is empty if there is no such key.
struct Holder {
  std::string name{};
  int64_t lease = 0;

  bool operator==(const Holder&) const = default;
};

// For one of etcd's members. It may be carried out late, even after its answer was given up.
struct Request {
  enum class Kind : uint8_t {
    kRead,    // The key, with a quorum.
    kGrant,   // A new lease.
    kClaim,   // Put the candidate's name in the key, under `lease`, if there is no such key.
    kRenew,   // `lease`, and then read the key: renewing alone needs no quorum.
    kRevoke,  // `lease`, which deletes the key if that is under it.
  };

  Kind kind = Kind::kRead;
  int64_t lease = 0;
  size_t member = 0;
  uint64_t number = 0;  // Counts from one.
  Time sentAt{};
  uint64_t confirmation = 0;  // The latest that had been asked for by then.
};

struct Answer {
  enum class Outcome : uint8_t { kDone, kRefused, kSilent };

  Request request;
  Outcome outcome = Outcome::kDone;
  Holder holder{};    // After kRead and kRenew.
  int64_t lease = 0;  // After kGrant.
  Time lifetime{};    // After kRenew. Zero if the lease has ended.
};

// What the rest of the manager needs to know.
struct Standing {
  std::string leader{};           // As last read.
  std::optional<Time> termEnd{};  // Set once it is elected. It may speak until then.
  int64_t lease = 0;              // Likewise.
  bool over = false;
  uint64_t confirmed = 0;  // It still held the key after this confirmation was asked for.

  bool operator==(const Standing&) const = default;
};

enum class CandidateState : uint8_t {
  kWatching,
  kRevoking,
  kLeasing,
  kClaiming,
  kVerifying,
  kLeading,
  kOver
};
enum class CandidateEvent : uint8_t {
  kHolderGone,
  kVacant,
  kDone,
  kRefused,
  kHeld,
  kLost,
  kLapsed
};

constexpr auto kCandidateTransitions = [] {
  using enum CandidateState;
  using enum CandidateEvent;
  return std::to_array<Transition<CandidateState, CandidateEvent>>({
      {kWatching, kHolderGone, kRevoking},
      {kRevoking, kDone, kWatching},
      {kRevoking, kRefused, kWatching},
      {kWatching, kVacant, kLeasing},
      {kLeasing, kDone, kClaiming},
      {kLeasing, kRefused, kWatching},
      {kClaiming, kDone, kVerifying},
      {kClaiming, kRefused, kWatching},
      {kVerifying, kHeld, kLeading},
      {kVerifying, kLost, kWatching},
      {kLeading, kLost, kOver},
      {kLeading, kLapsed, kOver},
  });
}();

// Every decision of one manager in the election, from standing by to the end of its one term.
// It never waits for an answer before it tries another member, and a slow answer still counts.
class Candidate {
public:
  // No other candidate, past or present, has this `name`.
  Candidate(std::string name, Time lease, size_t members)
      : own_{std::move(name)}, lease_(lease), members_(members) {}

  // Call it after each event below until it gives nothing, and at `wakeAt`.
  std::optional<Request> nextRequest(Time now);
  // Nothing once the term is over.
  [[nodiscard]] std::optional<Time> wakeAt() const;

  void onAnswer(const Answer& answer, Time now);
  // There is evidence that this candidate's process has ended. It may be wrong.
  void onGone(const std::string& name, Time now);
  // Confirmations are numbered upwards.
  void confirm(uint64_t confirmation) { wanted_ = confirmation; }

  [[nodiscard]] const Standing& standing() const { return standing_; }
  // What to send on leaving, so that the next leader need not wait.
  [[nodiscard]] std::optional<Request> resignation() const;

private:
  Request request(Request::Kind kind, size_t member, Time now);
  [[nodiscard]] Request::Kind regularKind() const;
  void pace(const Answer& answer);
  void onRead(const Answer& answer, Time now);
  void judgeHolder(Time now);
  void apply(CandidateEvent event, Time nextRequestAt);

  Holder own_;  // With the latest lease that it was granted.
  Time lease_;
  size_t members_;
  CandidateState state_ = CandidateState::kWatching;
  Standing standing_;
  Holder holder_;
  std::string gone_;

  Time due_{};                 // Of the next regular request: one that is not for a confirmation.
  uint64_t sent_ = 0;          // The number of the latest request,
  uint64_t awaited_ = 0;       // of the latest regular one until a member answers it,
  uint64_t answered_ = 0;      // of the latest that a member has answered,
  uint64_t firstInState_ = 0;  // and of the first since the state changed.
  size_t member_ = 0;          // Who got the latest regular request,
  size_t answerer_ = 0;        // and who answered the latest that was answered.
  uint64_t wanted_ = 0;        // The latest confirmation that was asked for,
  uint64_t asked_ = 0;         // and the latest that a request has carried.
};

}  // namespace heddle::election
