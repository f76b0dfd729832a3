#pragma once

#include <map>
#include <memory>
#include <set>

#include "actors/model/ids.hpp"
#include "actors/scheduler/ask_table.hpp"

namespace heddle::scheduler {

struct App;

// One ask's place in line: by application priority, then age, then the ask's own key.
struct Turn {
  int64_t urgency;  // The negated priority.
  uint32_t app;
  AskKey ask;

  auto operator<=>(const Turn&) const = default;
};

// Asks that any node would treat alike. If one finds no room, none does, so a full cluster costs
// one look for each shape however many applications wait.
struct Shape {
  Resources size;
  std::string user;

  auto operator<=>(const Shape&) const = default;
};

struct Queue {
  std::string name;
  Queue* parent = nullptr;
  std::vector<std::unique_ptr<Queue>> children;
  Resources used;
  std::map<Shape, std::set<Turn>> waiting;  // In a leaf.

  void charge(const Resources& change) {
    for (Queue* queue = this; queue != nullptr; queue = queue->parent) {
      queue->used += change;
    }
  }
};

struct App {
  AppId id;
  uint32_t attempt = 0;
  std::string user;
  Queue* queue = nullptr;
  int32_t priority = 0;
  uint64_t containersGranted = 0;
  AskTable asks;
  size_t askEntries = 0;
};

}  // namespace heddle::scheduler
