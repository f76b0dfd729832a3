#pragma once

#include <array>

namespace heddle {

template <class State, class Event>
struct Transition {
  State from;
  Event event;
  State to;
};

// Moves `state` along the table. False, with no change, if the event means nothing in this state,
// which is how late and repeated messages are told from timely ones.
template <class State, class Event, size_t N>
bool advance(const std::array<Transition<State, Event>, N>& table, State& state, Event event) {
  for (const auto& transition : table) {
    if (transition.from == state && transition.event == event) {
      state = transition.to;
      return true;
    }
  }
  return false;
}

}  // namespace heddle
