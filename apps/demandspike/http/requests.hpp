#pragma once

#include "apps/demandspike/plan/plan.hpp"
#include "apps/demandspike/plan/template.hpp"

namespace demandspike {

// A request's bytes: its own, then any that it shares with others.
struct RequestBytes {
  std::string own;
  std::string_view shared;

  [[nodiscard]] size_t size() const { return own.size() + shared.size(); }

  // The next contiguous bytes.
  [[nodiscard]] std::string_view from(size_t offset) const {
    return offset < own.size() ? std::string_view(own).substr(offset)
                               : shared.substr(offset - own.size());
  }
};

// Chooses and writes a plan's requests.
class Requests {
public:
  explicit Requests(const Plan& plan);

  // Each round of turns visits every target as often as its weight, evenly interleaved.
  [[nodiscard]] uint32_t targetFor(uint64_t turn) const { return round_[turn % round_.size()]; }

  void write(uint32_t target, uint64_t counter, RequestBytes& out);

  [[nodiscard]] bool isHead(uint32_t target) const { return forms_[target].isHead; }

  // Whether HTTP lets a client send it twice.
  [[nodiscard]] bool isIdempotent(uint32_t target) const { return forms_[target].isIdempotent; }

  // Whether it says "Connection: close", after which no request may follow it.
  [[nodiscard]] bool isLast(uint32_t target) const { return forms_[target].isLast; }

private:
  struct Form {
    Template head;  // Up to where Content-Length goes.
    Template body;
    std::vector<uint64_t> bodySizes;
    bool statesLength;
    bool isHead;
    bool isIdempotent;
    bool isLast;
    uint64_t written = 0;
  };

  std::vector<Form> forms_;
  std::vector<uint32_t> round_;
  Random random_{std::random_device()()};
  std::string filler_;
  std::string variedBody_;
};

}  // namespace demandspike
