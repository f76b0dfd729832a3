#pragma once

#include <nlohmann/json.hpp>

#include "actors/policy/routing.hpp"
#include "tests/scheduling.hpp"

namespace heddle::testing {

using Json = nlohmann::json;

// One case's `given`, played through the production configuration reader and scheduler.
class Scenario {
public:
  explicit Scenario(const Json& given);

  // Throws if the metric or its subject is unknown.
  Json measure(const std::string& metric, const std::string& of);

  std::string refusal;  // Of the configuration, if it was refused.

private:
  struct Entrant {
    scheduler::App* app = nullptr;  // Null if it was refused.
    std::vector<Owned<wire::Ask>> asks;
    Owned<wire::Ask> master;  // If it has yet to be placed.
    std::optional<int64_t> firstAskMib;
    bool asksAccepted = true;
    bool asked = false;
  };

  void addNodes(const Json& nodes);
  void submit(const Json& description);
  void install(const scheduler::App& app, const Json& container, bool isMaster);
  void prepareAsks(Entrant& entrant, const Json& asks, wire::Queue::Reader queue);
  void sendAsks(Entrant& entrant);
  void reserveAsGiven(const Json& description);
  void settle();
  void preempt(bool kill);

  Json measureApp(const std::string& metric, const std::string& of);
  Json measureQueue(const std::string& metric, const scheduler::QueueShare& share) const;
  [[nodiscard]] const scheduler::UserShare& userNamed(const std::string& name) const;
  [[nodiscard]] const scheduler::QueueShare* findShare(const std::string& path) const;

  Decisions decisions_;
  std::optional<scheduler::Engine> engine_;
  AppCounts counts_;
  std::map<std::string, Entrant> entrants_;
  std::vector<ContainerId> selected_;
  uint64_t lastContainer_ = 0;
};

}  // namespace heddle::testing
