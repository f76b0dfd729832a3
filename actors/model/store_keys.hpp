#pragma once

#include <set>
#include <string>

#include <fmt/core.h>

#include "actors/model/ids.hpp"
#include "actors/model/owned.hpp"

// Where each record lives in the store. Everything under `live/` is loaded at start; `past/` is
// read only on demand. Numbers are padded, so that keys sort as numbers do.
namespace heddle::keys {

constexpr const char* kLive = "live/";
constexpr const char* kCluster = "live/cluster";
constexpr const char* kReload = "live/reload";
constexpr const char* kUsageState = "live/usage";
constexpr const char* kRecentUsage = "live/usage/";
constexpr const char* kPastUsage = "past/usage/";
constexpr const char* kClock = "clock";
constexpr const char* kSecrets = "secrets";
constexpr const char* kSharedFolder = "shared-folder";
constexpr const char* kRestoring = "restoring";

// Every container has several keys, and fmt takes five times as long over each.
template <unsigned kBase = 10>
std::string padded(uint64_t number, size_t digits = 10) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(digits, '0');
  for (; digits > 0 && number > 0; number /= kBase) {
    text[--digits] = kDigits[number % kBase];
  }
  return text;
}

inline std::string credential(std::string_view serial) {
  return fmt::format("live/credential/{}", serial);
}

inline std::string node(std::string_view name) {
  return fmt::format("live/node/{}", name);
}

constexpr const char* kLastCalendarEntry = "live/calendar-last";

inline std::string calendarEntry(uint32_t number) {
  return "live/calendar/" + padded(number);
}

inline std::string trimmedHistory(std::string_view user) {
  return fmt::format("live/trimmed/{}", user);
}

// The user is empty for a queue's own. Neither a label nor a queue's path holds a slash.
inline std::string pastUse(std::string_view label, std::string_view queue, std::string_view user) {
  return fmt::format("live/past-use/{}/{}/{}", label, queue, user);
}

inline std::string reservedId(uint32_t number) {
  return "live/reserved/" + padded(number);
}

inline std::string app(uint32_t number) {
  return "live/app/" + padded(number);
}

// Holds what only an unfinished application needs, and sorts right after its record.
inline std::string work(uint32_t number) {
  return app(number) + "/";
}

inline std::string spec(uint32_t number) {
  return work(number) + "spec";
}

inline std::string openTask(uint32_t number, uint32_t index) {
  return work(number) + "task/" + padded(index);
}

inline std::string history(uint32_t number) {
  return "past/" + padded(number) + "/";
}

// What a finished application ran.
inline std::string pastSpec(uint32_t number) {
  return history(number) + "spec";
}

inline std::string results(uint32_t number) {
  return history(number) + "result/";
}

inline std::string result(uint32_t number, uint32_t ordinal) {
  return results(number) + padded(ordinal);
}

// The spans of results that hold the tasks of one block of numbers: all, or the unsuccessful ones.
inline std::string resultSpans(uint32_t number, bool unsuccessful, uint32_t block) {
  return fmt::format("{}index/{}/{:010}/", history(number), unsuccessful ? "unsuccessful" : "all",
                     block);
}

inline std::string containers(uint32_t number) {
  return history(number) + "container/";
}

inline std::string container(const ContainerId& id) {
  return containers(id.app.number) + padded<16>(id.app.clusterTime, 16) +
         padded<16>(id.attempt, 8) + padded<16>(id.number, 16);
}

constexpr const char* kPreempted = "live/preempted/";

inline std::string preempted(const ContainerId& id) {
  return kPreempted + id.text();
}

// What follows kRecentUsage or kPastUsage. Rows sort by day, and no name holds a tab.
inline std::string usageDay(uint32_t day) {
  return padded(day) + "/";
}

inline std::string usageAccount(std::string_view user, std::string_view queue) {
  return std::string(user).append("\t").append(queue);
}

// The file that holds a batch's input. With the user in its name, nobody can name another's.
inline std::string input(std::string_view user, std::string_view submitKey) {
  return fmt::format("{}.{}", submitKey, user);
}

inline std::string shippedFile(std::string_view input, std::string_view digest) {
  return fmt::format("{}.{}", input, digest);
}

// All the files that the manager holds for one application.
inline std::set<std::string> inputsOf(wire::AppSpec::Reader spec, std::string_view user,
                                      std::string_view submitKey) {
  std::set<std::string> names;
  if (spec.getMaster().isBatch() && spec.getMaster().getBatch().getEachLine()) {
    names.insert(input(user, submitKey));
  }
  for (const auto file : spec.getFiles()) {
    if (file.isDigest()) {
      names.insert(shippedFile(input(user, submitKey), view(file.getDigest())));
    }
  }
  return names;
}

inline bool isHex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

inline bool isSubmitKey(std::string_view key) {
  return isHex(key, 32);
}

inline bool isDigest(std::string_view digest) {
  return isHex(digest, 64);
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
