#include "runtime/sim/disk.hpp"
#include "runtime/store/sqlite_database.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

struct Folder {
  std::string path = std::filesystem::temp_directory_path() / "heddle-store-XXXXXX";

  Folder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  [[nodiscard]] Path store() const { return path + "/store.db"; }
};

// "+key" puts, "-key" erases, and "*prefix" erases all under it.
void commit(Database& database, uint32_t epoch, const std::vector<std::string>& changes) {
  database.commit(epoch, Owned<wire::StoreRequest>::build([&](auto out) {
                           auto list = out.initChanges(changes.size());
                           for (unsigned index = 0; index < changes.size(); ++index) {
                             list[index].setKey(changes[index].substr(1));
                             if (changes[index][0] == '+') {
                               list[index].initPut().initCluster();
                             } else if (changes[index][0] == '-') {
                               list[index].setErase();
                             } else {
                               list[index].setErasePrefix();
                             }
                           }
                         })->getChanges());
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

TEST_CASE("a newer format is refused, and a damaged record is named") {
  const Folder folder;
  SqliteDatabase database(folder.store());
  commit(database, 0, {"+live/cluster"});
  const Sqlite raw(folder.store(), SQLITE_OPEN_READWRITE);
  raw.run("UPDATE records SET checksum = checksum + 1; PRAGMA user_version = 99");
  CHECK_THROWS_WITH_AS(takeOver(database), doctest::Contains("the record 'live/cluster'"), Error);
  CHECK_THROWS_WITH_AS(SqliteDatabase{folder.store()}, doctest::Contains("store format 99"), Error);
}

TEST_CASE("an input reads back from any line") {
  const Folder folder;
  Inputs inputs(folder.path);
  const std::string longest(limits::kLineBytes, 'x');
  inputs.upload("in", 0, "one\ntwo\n" + longest + "\nfour\n");
  inputs.keep("in");
  CHECK(inputs.readLines("in", 2, 9) == std::vector<std::string>{longest, "four"});
  CHECK(inputs.readLines("in", 0, 1) == std::vector<std::string>{"one"});
  CHECK(inputs.readLines("in", 1, 1) == std::vector<std::string>{"two"});
  CHECK(inputs.readLines("in", 4, 1).empty());
}

}  // namespace heddle::unit
