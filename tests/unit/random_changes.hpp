#pragma once

#include <algorithm>
#include <map>
#include <random>

#include "actors/model/store_keys.hpp"
#include "runtime/store/database.hpp"

// Seeded records and commits for a store, and for a map that stands as its model.
namespace heddle::unit {

using RecordMap = std::map<std::string, std::string>;

// One commit, which can also be made to a map.
class TestCommit {
public:
  TestCommit& put(const std::string& key, const Record& record) {
    return add(key, [&](auto out) { out.setPut(*record); });
  }
  TestCommit& erase(const std::string& key) {
    return add(key, [](auto out) { out.setErase(); });
  }
  TestCommit& erasePrefix(const std::string& key) {
    return add(key, [](auto out) { out.setErasePrefix(); });
  }

  void commitTo(Database& database) const {
    const auto request = Owned<wire::StoreRequest>::build(
        [&](auto out) { copyInto(out.initChanges(changes_.size()), changes_); });
    database.commit(database.epoch(), request->getChanges());
  }

  void commitTo(RecordMap& map) const {
    for (const auto& change : changes_) {
      const std::string key = str(change->getKey());
      if (change->isPut()) {
        map[key] = Record(change->getPut()).bytes();
      } else {
        map.erase(map.lower_bound(key),
                  map.lower_bound(change->isErase() ? keys::after(key) : keys::endOf(key)));
      }
    }
  }

private:
  template <class Fill>
  TestCommit& add(const std::string& key, const Fill& fill) {
    changes_.push_back(Owned<wire::Change>::build([&](auto out) {
      out.setKey(key);
      fill(out);
    }));
    return *this;
  }

  std::vector<Owned<wire::Change>> changes_;
};

inline std::string randomLetters(std::mt19937& random, size_t size) {
  std::string text(size, ' ');
  std::ranges::generate(text, [&] { return static_cast<char>('a' + (random() % 26)); });
  return text;
}

inline Record textRecord(const std::string& text) {
  return Record::build([&](auto out) { out.setMark(text); });
}

// As a real node reports one.
inline void fillEnd(wire::ContainerReport::Builder out, std::mt19937& random, uint32_t number) {
  constexpr uint64_t kSomeTime = 1'798'888'888'000;
  ContainerId{{kSomeTime, 1}, 1, number}.write(out.initContainer().initId());
  out.getContainer().setNode(fmt::format("worker-{}.example.com", random() % 5000));
  out.getContainer().setUser("ann");
  out.setStartedAt(kSomeTime + (random() % 1'000'000));
  out.setFinishedAt(out.getStartedAt() + (random() % 100'000));
  out.setStdoutBytes(random() % 100'000);
  out.initUsage().setPeakBytes(random());
  out.getUsage().setCpuMicros(random() % 100'000'000);
  out.getUsage().setMemoryMibMs(random() % 100'000'000);
  out.initExit().setReason(wire::ExitReason::EXITED);
}

inline Record anyRecord(std::mt19937& random) {
  return Record::build([&](wire::Record::Builder out) {
    if (const auto kind = random() % 100; kind < 40) {
      fillEnd(out.initContainer(), random, random());
    } else if (kind < 80) {
      out.initTask().setLine(randomLetters(random, random() % 40));
      fillEnd(out.getTask().initRun(), random, random());
    } else if (kind < 85) {
      copyInto(out.initSpec().initCommand().initArguments(2),
               std::array{randomLetters(random, random() % 9), std::string()});
      out.getSpec().initFiles(random() % 3);
    } else {
      out.setMark(randomLetters(random, random() % (kind == 99 ? 9000 : 300)));
    }
  });
}

inline std::string anyFolder(std::mt19937& random) {
  return fmt::format("{}/{}/", std::array{"live", "past", "past", "q"}[random() % 4], random() % 3);
}

inline std::string anyKey(std::mt19937& random) {
  const std::string folder = anyFolder(random);
  return folder + std::to_string(random() % 3000);
}

// Scattered changes, or a run of neighbours, with now and then a prefix of any length.
inline TestCommit anyChanges(std::mt19937& random) {
  TestCommit changes;
  const std::string folder = anyFolder(random);
  const bool isRun = random() % 2 == 0;
  const bool mostlyErases = random() % 5 == 0;
  for (auto left = 1 + (random() % (random() % 3 == 0 ? 700 : 20)), next = random() % 3000;
       left > 0; --left) {
    const std::string key = isRun ? folder + std::to_string(next++) : anyKey(random);
    if (random() % (left < 4 ? 12 : 2000) == 0) {
      changes.erasePrefix(
          key.substr(0, folder.size() + 2 - (random() % 16 == 0 ? 5 : random() % 3)));
    } else if (mostlyErases == (random() % 8 > 0)) {
      changes.erase(key);
    } else {
      changes.put(key, anyRecord(random));
    }
  }
  return changes;
}

}  // namespace heddle::unit
