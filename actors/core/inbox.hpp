#pragma once

#include <array>
#include <cstdint>

#include "actors/model/message.hpp"

// An inbox declares the kinds of message that an actor takes from one kind of peer:
//
//   HEDDLE_INBOX(FromKeeper, HEARTBEAT, INVENTORY);
//
//   switch (kindIn<FromKeeper>(message)) {
//     case FromKeeper::HEARTBEAT: ...
//     case FromKeeper::INVENTORY: ...
//   }
//
// It is an enum with only those kinds. Give the switch no default: the compiler then rejects a
// declared kind without a case, and a case that is not declared. Any other message matches no case.
// tests/unit/inbox_test.cpp checks that every kind in the schema is in some inbox.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HEDDLE_INBOX(Name, ...)                  \
  enum class Name : uint16_t;                    \
  constexpr auto declaredKinds(Name /*inbox*/) { \
    using enum wire::Message::Which;             \
    return std::array{__VA_ARGS__};              \
  }                                              \
  enum class Name : uint16_t { HEDDLE_RESCAN_64(HEDDLE_ENUMERATORS(__VA_ARGS__)) }

// A macro cannot call itself, so each step leaves the next for another scan of its output.
#define HEDDLE_ENUMERATORS(kind, ...) \
  kind = wire::Message::kind, __VA_OPT__(HEDDLE_MORE_ENUMERATORS HEDDLE_LATER(__VA_ARGS__))
#define HEDDLE_MORE_ENUMERATORS() HEDDLE_ENUMERATORS
#define HEDDLE_LATER ()
#define HEDDLE_RESCAN(...) __VA_ARGS__
#define HEDDLE_RESCAN_4(...) HEDDLE_RESCAN(HEDDLE_RESCAN(HEDDLE_RESCAN(HEDDLE_RESCAN(__VA_ARGS__))))
#define HEDDLE_RESCAN_16(...) \
  HEDDLE_RESCAN_4(HEDDLE_RESCAN_4(HEDDLE_RESCAN_4(HEDDLE_RESCAN_4(__VA_ARGS__))))
#define HEDDLE_RESCAN_64(...) \
  HEDDLE_RESCAN_16(HEDDLE_RESCAN_16(HEDDLE_RESCAN_16(HEDDLE_RESCAN_16(__VA_ARGS__))))
// NOLINTEND(bugprone-macro-parentheses)

namespace heddle {

template <class Inbox>
Inbox kindIn(Received message) {
  return static_cast<Inbox>(message.which());
}

// Whether the inbox declares this message's kind.
template <class Inbox>
bool takes(Received message) {
  static constexpr auto kDeclared = [] {
    std::array<bool, 256> declared{};
    for (const auto kind : declaredKinds(Inbox{})) {
      declared.at(kind) = true;
    }
    return declared;
  }();
  const size_t index = message.which();
  return index < kDeclared.size() && kDeclared[index];
}

}  // namespace heddle
