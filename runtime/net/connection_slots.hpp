#pragma once

#include <functional>
#include <map>
#include <string>

#include <kj/async.h>

#include "actors/policy/shared_limit.hpp"

namespace heddle {

// Shares a server's connections between those who open them.
//
// A connection is *unclaimed* until the server knows whose it is. When there are too many in all,
// the origin with the most unclaimed ones loses its oldest. When all slots are claimed, the holder
// with the most loses their newest to a lighter holder, and is refused more.
class ConnectionSlots {
  struct Pool;

public:
  struct Size {
    int64_t claimed = 0;
    int64_t spare = 0;  // So many more may be unclaimed. At least one.
  };

  enum class Standing : uint8_t {
    kOrdinary,
    kNeverRefused,  // It may still lose its slot later, if its holder has the most.
    kNeverEvicted,  // Nor refused. These leave fewer slots for the rest, but at least a quarter.
  };

  // One connection's. It must not outlive its ConnectionSlots.
  class Slot {
  public:
    Slot(ConnectionSlots& slots, std::string origin);
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() noexcept { leave(); }

    // False if the holder is refused. Only for an unclaimed slot.
    [[nodiscard]] bool claim(const std::string& holder, Standing standing);
    // Makes it the newest of the unclaimed ones.
    void release();
    [[nodiscard]] bool isClaimed() const { return pool_ != nullptr && pool_ != &slots_.unclaimed_; }

    // Ends `serving` early if the slot is dropped. Call it once.
    kj::Promise<void> untilDropped(kj::Promise<void> serving);

    // Called when another has taken its slot. It is then unclaimed, and should say why and close.
    std::function<void()> onEvicted = [] {};

  private:
    friend class ConnectionSlots;

    void join(Pool& pool, const std::string& holder);
    void leave();

    ConnectionSlots& slots_;
    std::string origin_;
    Pool* pool_ = nullptr;  // None once it is dropped.
    std::string holder_;    // Its name in the pool.
    uint64_t joinedAt_ = 0;
    kj::PromiseFulfillerPair<void> dropped_ = kj::newPromiseAndFulfiller<void>();
  };

  explicit ConnectionSlots(Size size) : size_(size) {}
  ConnectionSlots(const ConnectionSlots&) = delete;
  ConnectionSlots& operator=(const ConnectionSlots&) = delete;

  // For a connection that has just been accepted.
  kj::Own<Slot> open(std::string origin);

  // How many may be claimed, besides those that are never evicted.
  [[nodiscard]] int64_t capacity() const;

private:
  struct Pool {
    SharedLimit counts;
    std::map<std::string, std::map<uint64_t, Slot*>> byHolder;  // The same, oldest first.
  };

  void evictPast(int64_t most);

  Size size_;
  uint64_t joins_ = 0;
  Pool unclaimed_;
  Pool claimed_;
  Pool neverEvicted_;
};

}  // namespace heddle
