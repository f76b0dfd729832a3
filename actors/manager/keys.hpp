#pragma once

#include <string>

#include <fmt/core.h>

#include "actors/model/ids.hpp"

// Where each record lives in the store. Everything under `live/` is loaded at start; `past/` is
// read only on demand. Numbers are padded, so that keys sort as numbers do.
namespace heddle::keys {

constexpr const char* kLive = "live/";
constexpr const char* kCluster = "live/cluster";
constexpr const char* kReload = "live/reload";
constexpr const char* kSecrets = "secrets";

inline std::string node(std::string_view name) {
  return fmt::format("live/node/{}", name);
}

inline std::string app(uint32_t number) {
  return fmt::format("live/app/{:010}", number);
}

// Holds what only an unfinished application needs, and sorts right after its record.
inline std::string work(uint32_t number) {
  return app(number) + "/";
}

inline std::string spec(uint32_t number) {
  return work(number) + "spec";
}

inline std::string openTask(uint32_t number, uint32_t index) {
  return fmt::format("{}task/{:010}", work(number), index);
}

inline std::string history(uint32_t number) {
  return fmt::format("past/{:010}/", number);
}

inline std::string results(uint32_t number) {
  return history(number) + "result/";
}

inline std::string result(uint32_t number, uint32_t ordinal) {
  return fmt::format("{}{:010}", results(number), ordinal);
}

inline std::string containers(uint32_t number) {
  return history(number) + "container/";
}

inline std::string container(const ContainerId& id) {
  return fmt::format("{}{:016x}{:08x}{:016x}", containers(id.app.number), id.app.clusterTime,
                     id.attempt, id.number);
}

// The file that holds a batch's input. With the user in its name, nobody can name another's.
inline std::string input(std::string_view user, std::string_view submitKey) {
  return fmt::format("{}.{}", submitKey, user);
}

inline bool isSubmitKey(std::string_view key) {
  return key.size() == 32 && key.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// The least key above `key`, and the least above every key that starts with `prefix`.
inline std::string after(const std::string& key) {
  return key + '\x01';
}

inline std::string endOf(std::string prefix) {
  ++prefix.back();
  return prefix;
}

}  // namespace heddle::keys
