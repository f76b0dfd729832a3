#pragma once

#include <rapidcheck.h>

#include <doctest/doctest.h>

#include "actors/core/actor.hpp"
#include "actors/model/error.hpp"
#include "runtime/net/frame.hpp"

namespace heddle::unit {

// A context for one actor that is driven by hand.
struct Recorder final : Context {
  std::vector<std::pair<Address, Message>> sent;

  [[nodiscard]] uint64_t now() const override { return 1; }
  void transmit(Address to, Message message) override {
    for (const Message& part : unbatch(message)) {
      sent.emplace_back(to, part);
    }
  }
  void tickAfter(std::chrono::milliseconds /*delay*/) override {}
  Address spawn(std::string /*name*/, Owned<wire::Identity> /*who*/,
                ActorFactory /*create*/) override {
    return Address::kFirstChild;
  }
  void log(Level /*level*/, const std::string& /*text*/) override {}
  void exit(int /*status*/) override {}
};

inline int64_t pick(int64_t least, int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

}  // namespace heddle::unit
