#pragma once

#include <array>
#include <cstddef>
#include <typeinfo>

namespace heddle {

template <class State, class Event>
struct Transition {
  State from;
  Event event;
  State to;
};

// Told of each row that is taken. Only the explorer defines it; in every other program the linker
// makes its address null.
[[gnu::weak]] void onTransition(const std::type_info& table, size_t row);

// Moves `state` along the table. False, with no change, if the event means nothing in this state,
// which is how late and repeated messages are told from timely ones.
template <class State, class Event, size_t N>
bool advance(const std::array<Transition<State, Event>, N>& table, State& state, Event event) {
  for (const auto& transition : table) {
    if (transition.from == state && transition.event == event) {
      state = transition.to;
      if (onTransition != nullptr) {
        onTransition(typeid(table), &transition - table.data());
      }
      return true;
    }
  }
  return false;
}

}  // namespace heddle
