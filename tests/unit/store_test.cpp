#include <random>
#include <thread>

#include "actors/model/limits.hpp"
#include "runtime/config/home.hpp"
#include "runtime/manager/store_actor.hpp"
#include "runtime/sim/disk.hpp"
#include "runtime/store/etcd/etcd_database.hpp"
#include "runtime/store/sqlite/sqlite_database.hpp"
#include "tests/unit/store_folder.hpp"

namespace heddle::unit {
namespace {

Owned<wire::StoreRequest> requestFor(const std::vector<std::string>& changes,
                                     size_t valueBytes = 0) {
  return Owned<wire::StoreRequest>::build([&](auto out) {
    auto list = out.initChanges(changes.size());
    for (unsigned index = 0; index < changes.size(); ++index) {
      list[index].setKey(changes[index].substr(1));
      if (changes[index][0] == '+') {
        list[index].initPut().setMark(std::string(valueBytes, 'x') + std::to_string(index));
      } else if (changes[index][0] == '-') {
        list[index].setErase();
      } else {
        list[index].setErasePrefix();
      }
    }
  });
}

// "+key" puts, "-key" erases, and "*prefix" erases all under it.
void commit(Database& database, uint32_t epoch, const std::vector<std::string>& changes,
            size_t valueBytes = 0) {
  database.commit(epoch, requestFor(changes, valueBytes)->getChanges());
}

using Contents = std::vector<std::pair<std::string, std::string>>;

Contents contentsOf(Database& database) {
  Contents contents;
  database.scan("a", "z", [&](const std::string& key, const Record& record) {
    contents.emplace_back(key, record.bytes());
    return true;
  });
  return contents;
}

// Commits of one to thousands of changes, which touch keys twice, and some with records of
// megabytes.
void checkAgainstModel(Database& database) {
  sim::Timeline timeline(1);
  sim::Disk model(timeline);
  const uint32_t epoch = database.raiseEpoch();
  commit(database, epoch, {"*a", "*b", "*c"});
  std::mt19937 random(1);
  for (int round = 0; round < 24; ++round) {
    const bool large = round % 6 == 5;
    std::vector<std::string> changes(large ? 3 : (round % 3 == 0 ? 3000 : 1 + (random() % 40)));
    for (std::string& change : changes) {
      const auto kind = random() % (changes.size() > 100 ? 400 : 12);
      const std::string folder =
          fmt::format("{:c}/{}", 'a' + static_cast<int>(random() % 3), random() % (large ? 1 : 4));
      change = kind == 0 ? "*" + folder + "/"
                         : fmt::format("{}{}/{}", kind % 5 == 1 ? '-' : '+', folder,
                                       random() % (large ? 2 : changes.size() * 2));
    }
    const size_t valueBytes = large ? (3 * limits::kMib) >> (round / 6) : 0;
    commit(database, epoch, changes, valueBytes);
    commit(model, 0, changes, valueBytes);
    REQUIRE((contentsOf(database) == contentsOf(model)));
  }
}

EtcdSettings testEtcd(const std::string& prefix) {
  return EtcdSettings::build([&](auto out) {
    out.initMembers(1).set(0, environmentValue("HEDDLE_TEST_ETCD"));
    out.setPrefix(prefix);
  });
}

std::string keysOf(Database& database) {
  std::string keys;
  database.scan("a", "z", [&](const std::string& key, const Record&) {
    keys += key + " ";
    return true;
  });
  return keys;
}

void checkContract(Database& database) {
  const uint32_t epoch = database.raiseEpoch();
  commit(database, epoch, {"+b", "+a/2", "+a/1", "+a", "+b/1", "+c"});
  commit(database, epoch, {"-b", "*a/"});
  CHECK(keysOf(database) == "a b/1 c ");
  CHECK(database.raiseEpoch() == epoch + 1);
  CHECK_THROWS_WITH_AS(commit(database, epoch, {"+d"}), doctest::Contains("has taken over"), Error);
  CHECK(keysOf(database) == "a b/1 c ");
  checkAgainstModel(database);
}

}  // namespace

TEST_CASE("the real store and the simulated one keep the same contract") {
  const Folder folder;
  SqliteDatabase real(folder.store());
  checkContract(real);
  sim::Timeline timeline(1);
  sim::Disk simulated(timeline);
  checkContract(simulated);
}

// tests/e2e runs these two, with a real etcd.
TEST_CASE("etcd keeps that contract too, and a checkpoint holds it all" * doctest::skip()) {
  const Folder folder;
  const auto settings = testEtcd("/contract");
  EtcdDatabase database(settings, folder.path, folder.path + "/leader");
  checkContract(database);
  std::mt19937_64 random(1);
  std::string noise;  // It does not shrink, so it needs several transactions.
  while (noise.size() < 6 * limits::kMib) {
    noise += fmt::format("{:x}", random());
  }
  ChangeListBuilder large;
  large.put("b/large", Record::build([&](auto out) { out.setMark(noise); }));
  database.commit(database.epoch(), large.take()->getChanges());
  const auto readAfresh = [&](const char* name) {
    EtcdDatabase reader(settings, folder.path, folder.path + name);
    return contentsOf(reader);
  };
  CHECK((readAfresh("/from-log") == contentsOf(database)));

  Etcd raw(settings, std::chrono::seconds(10), std::chrono::seconds(10));
  while (Head::read(raw).stage != Head::Stage::kSteady) {
    std::this_thread::sleep_for(*database.upkeep());
  }
  CHECK((readAfresh("/from-pieces") == contentsOf(database)));
}

TEST_CASE("etcd fences an old leader, and a replica that is damaged or deleted is made again" *
          doctest::skip()) {
  const Folder folder;
  const auto settings = testEtcd("/fence");
  Etcd raw(settings, std::chrono::seconds(10), std::chrono::seconds(10));
  EtcdDatabase old(settings, folder.path, folder.path + "/old");
  EtcdDatabase next(settings, folder.path, folder.path + "/next");
  raw.transact({}, {{kLeaderKey, "old"}});
  old.leadAs("old");
  commit(old, old.raiseEpoch(), {"+a"});
  CHECK(next.catchUp());
  std::filesystem::remove_all(folder.path + "/old");
  for (const auto& file : std::filesystem::directory_iterator(folder.path + "/next")) {
    if (file.path().extension() == ".db") {
      overwrite(file, std::string(8192, 'x'));
    }
  }
  commit(old, old.epoch(), {"+b"});
  CHECK(keysOf(old) == "a b ");

  raw.transact({}, {{kLeaderKey, "new"}});
  CHECK_THROWS_AS(commit(old, old.epoch(), {"+c"}), Overtaken);
  CHECK_THROWS_AS(old.raiseEpoch(), Overtaken);
  next.leadAs("new");
  CHECK(next.raiseEpoch() == 2);
  CHECK(keysOf(next) == "a b ");
}

TEST_CASE("a newer format is refused, and a damaged record is named") {
  const Folder folder;
  SqliteDatabase database(folder.store());
  commit(database, 0, {"+live/cluster"});
  const Sqlite raw(folder.store(), SQLITE_OPEN_READWRITE);
  raw.run("UPDATE blocks SET checksum = checksum + 1; PRAGMA user_version = 99");
  CHECK_THROWS_WITH_AS(takeOver(database), doctest::Contains("the record 'live/cluster'"), Error);
  CHECK_THROWS_WITH_AS(SqliteDatabase{folder.store()}, doctest::Contains("store format 99"), Error);
}

TEST_CASE("an input reads back from any line") {
  const Folder folder;
  Inputs inputs(folder.path);
  const std::string longest(128 * limits::kKib - 1, 'x');  // As release 0.1.0 allowed.
  inputs.upload("in", 0, "one\ntwo\n" + longest + "\nfour\n");
  inputs.keep({"in"});
  CHECK(inputs.readLines("in", 2, 9) == std::vector<std::string>{longest, "four"});
  CHECK(inputs.readLines("in", 0, 1) == std::vector<std::string>{"one"});
  CHECK(inputs.readLines("in", 1, 1) == std::vector<std::string>{"two"});
  CHECK(inputs.readLines("in", 4, 1).empty());

  std::string numbers;
  for (int line = 0; line < 20'000; ++line) {
    numbers += std::to_string(line) + "\n";
  }
  inputs.upload("many", 0, numbers);
  inputs.keep({"many"});
  for (const uint32_t line : {19'000U, 18'999U, 8192U, 8191U, 4095U, 4096U, 19'999U}) {
    CHECK(inputs.readLines("many", line, 1) == std::vector{std::to_string(line)});
  }
}

}  // namespace heddle::unit
