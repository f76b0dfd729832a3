#pragma once

#include <string>

#include "actors/core/actor.hpp"

namespace heddle::sim {

// An actor in a simulation.
struct Party {
  const std::string& process;
  const std::string& actor;
  bool superseded;  // A later process has the same name, as after a change of leader.
};

// Sees all that actors say and hear, one message at a time, and can change none of it.
class Observer {
public:
  virtual ~Observer() = default;

  virtual void onStart(const std::string& process) = 0;

  // Before the actor has it. The actor may yet drop it as a repeat.
  virtual void onReceive(const Party& receiver, Address from, Received message) = 0;

  // As it leaves the actor. What the manager's batch masters send is seen only when it arrives.
  virtual void onSend(const Party& sender, Address to, Received message) = 0;

  // The actor has acted on all that it has received.
  virtual void onSettled(const Party& party, const Actor& state) = 0;
};

}  // namespace heddle::sim
