#include "runtime/replay/formats/intended_key.hpp"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "actors/model/text.hpp"

namespace heddle::replay {
namespace {

// Each key, and other words for it.
constexpr auto kKeySynonyms = std::to_array<std::pair<std::string_view, const char*>>({
    {"at", "start begin submit submitted arrival arrive delay offset after when"},
    {"cores", "cpu ncpu vcpu vcore proc nproc processor thread slot"},
    {"count", "n num number repeat copies replica instance times quantity"},
    {"duration", "runtime length elapsed time second sec minute hour"},
    {"every", "interval period gap rate frequency interarrival"},
    {"gpus", "ngpu gres accelerator"},
    {"jobs", "app application workload"},
    {"label", "partition constraint"},
    {"master", "am appmaster driver"},
    {"memory", "ram mb gb mib gib"},
    {"nodes", "machine host server worker"},
    {"priority", "nice"},
    {"queue", "partition pool"},
    {"stop_time", "grace"},
    {"tasks", "array container size width parallelism"},
    {"time_limit", "timeout walltime deadline limit"},
    {"user", "owner submitter"},
});

// In lower case. "numTasks" and "num_tasks" have the same two.
std::vector<std::string> wordsOfKey(const std::string& key) {
  std::string spaced;
  for (char before = ' '; const char letter : key) {
    if (absl::ascii_isupper(letter) && absl::ascii_islower(before)) {
      spaced += ' ';
    }
    spaced += absl::ascii_tolower(letter);
    before = letter;
  }
  return absl::StrSplit(spaced, absl::ByAnyChar(" _-."), absl::SkipEmpty());
}

// One letter added, dropped or changed, or two swapped.
bool isOneEditApart(std::string_view one, std::string_view other) {
  while (!one.empty() && other.starts_with(one.front())) {
    one.remove_prefix(1);
    other.remove_prefix(1);
  }
  while (!one.empty() && other.ends_with(one.back())) {
    one.remove_suffix(1);
    other.remove_suffix(1);
  }
  return (one.size() <= 1 && other.size() <= 1) ||
         (one.size() == 2 && other.size() == 2 && one[0] == other[1] && one[1] == other[0]);
}

bool isSpeltLike(const std::vector<std::string>& words, std::string_view known) {
  constexpr size_t kShortWord = 3;  // Too many others are one edit from it, or contain it.
  constexpr size_t kLongWord = 6;   // From this length, a word is recognisable after two edits.
  const std::string whole = absl::StrJoin(words, "");
  const std::string name = absl::StrJoin(wordsOfKey(std::string(known)), "");
  if (name.starts_with(whole) ||
      (name.size() > kShortWord &&
       (whole.starts_with(name) || whole.ends_with(name) || isOneEditApart(whole, name))) ||
      (whole.size() >= kLongWord && isNearMiss(whole, name))) {
    return true;
  }
  return std::ranges::any_of(words, [&](const std::string& word) {
    return word == name || (word.size() >= kShortWord && name.starts_with(word));
  });
}

bool hasSynonymOf(const std::vector<std::string>& words, std::string_view known) {
  for (const auto& [name, synonyms] : kKeySynonyms) {
    if (name != known) {
      continue;
    }
    for (const std::string& synonym : wordsOfKey(synonyms)) {
      if (std::ranges::count(words, synonym) + std::ranges::count(words, synonym + "s") > 0) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

std::string_view intendedKey(const std::string& key, const std::vector<std::string_view>& known) {
  const auto words = wordsOfKey(key);
  // So that "cpus" stands for cores, not gpus, and "num_tasks" for tasks, not count.
  const auto ways = words.size() == 1 ? std::array{&hasSynonymOf, &isSpeltLike}
                                      : std::array{&isSpeltLike, &hasSynonymOf};
  for (const auto resembles : ways) {
    for (const std::string_view name : known) {
      if (!words.empty() && resembles(words, name)) {
        return name;
      }
    }
  }
  return {};
}

}  // namespace heddle::replay
