#pragma once

#include "actors/scheduler/engine.hpp"

// The scheduler's state, put into words.
namespace heddle::scheduler {

struct Explanation {
  std::string cause;
  std::string text;
};

// Whether the application exists, or is a dry run's.
enum class Mood : uint8_t { kActual, kSupposed };

Explanation explain(Engine& engine, const App& app, Mood mood = Mood::kActual);

// Why no node takes the next container, or the gang, of an ask that is within its limits.
Explanation explainRoom(Engine& engine, const Ask& ask);

// With a zero for each resource that `need` uses and `amount` lacks.
std::string sizeText(const Engine& engine, const Vector& amount, const Vector& need = {});

}  // namespace heddle::scheduler
