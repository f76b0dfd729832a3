#pragma once

#include <variant>

#include "apps/demandspike/http/meter.hpp"

// What a master and its workers say to each other.
namespace demandspike {

// A worker has tried its servers, and is ready.
struct Hello {
  Time wallTime{};
  std::string problem{};
  bool canSend = false;

  DEMANDSPIKE_FIELDS(Hello, wallTime, problem, canSend)
};

// Once a second: what a worker has measured since its last report.
struct Progress {
  enum class Stage : uint8_t { kRunning, kCompleted, kStopped };

  uint64_t number = 0;
  Stage stage = Stage::kRunning;
  Time until{};
  int64_t settledBefore = 0;
  Time cpu{};
  Meter meter{};

  DEMANDSPIKE_FIELDS(Progress, number, stage, until, settledBefore, cpu, meter)
};

// A master's Record, which workers keep for its successor.
struct Checkpoint {
  uint64_t number = 0;  // Zero: there is none.
  std::string record{};

  DEMANDSPIKE_FIELDS(Checkpoint, number, record)
};

// The answer to kSendHistory.
struct History {
  Checkpoint checkpoint{};
  std::vector<std::string> progress{};  // Its latest messages, as they were sent.

  DEMANDSPIKE_FIELDS(History, checkpoint, progress)
};

struct Start {
  Share share{};
  Time from{};
  uint64_t done = 0;    // Requests that the share's earlier workers accounted for.
  Time wallStart{};     // When the run starts, by the master's clock.
  Time wallTime{};      // What that clock read when this was sent.
  Time maxClockLead{};  // How far it can be ahead of the worker's, going by the Hello.

  // The start by the worker's clock, which is believed unless the messages prove it wrong.
  [[nodiscard]] Time wallStartHere(Time wallTimeHere) const {
    return wallStart - std::min(std::max(0ns, wallTime - wallTimeHere), maxClockLead);
  }

  DEMANDSPIKE_FIELDS(Start, share, from, done, wallStart, wallTime, maxClockLead)
};

enum class Order : uint8_t { kKeepAlive, kSendHistory, kStop, kLeave };

using ToMaster = std::variant<Hello, Progress, History>;
using ToWorker = std::variant<Order, Start, Checkpoint>;

std::string encode(const ToMaster& message);
std::string encode(const ToWorker& message);
ToMaster decodeToMaster(std::string_view bytes);
ToWorker decodeToWorker(std::string_view bytes);

// A message may be longer than a channel allows, so it travels in pieces.
inline constexpr size_t kPieceBytes = 60 * kKib;
std::vector<std::string> piecesOf(std::string_view message);

// Puts pieces together. A message whose start or end went to another master is dropped.
class Reassembler {
public:
  std::optional<std::string> add(std::string_view piece);

private:
  std::optional<std::string> partial_;
};

inline void tell(heddle::Application& app, const heddle::Container& worker,
                 const ToWorker& message) {
  for (const std::string& piece : piecesOf(encode(message))) {
    app.send(worker, piece);
  }
}

}  // namespace demandspike
