// The SQLite store's own format: its blocks, its crashes and its upgrade.

#include "actors/model/limits.hpp"
#include "runtime/os/process.hpp"
#include "runtime/store/backup/backup.hpp"
#include "runtime/store/sqlite/blocks/delta.hpp"
#include "tests/unit/faulty_writes.hpp"
#include "tests/unit/random_changes.hpp"
#include "tests/unit/store_folder.hpp"

namespace heddle::unit {
namespace {

RecordMap recordsIn(Database& database, const std::string& from = "a",
                    const std::string& until = "z") {
  RecordMap found;
  database.scan(from, until, [&](const std::string& key, const Record& record) {
    if (!found.empty() && found.rbegin()->first >= key) {
      FAIL("out of order: ", key);
    }
    return found.emplace(key, record.bytes()).second;
  });
  return found;
}

// All that was acknowledged must be there afterwards, and the next commit whole or absent.
void crashWhileCommitting(const Path& store, RecordMap& model, std::mt19937& random) {
  std::vector<TestCommit> commits(25);
  std::ranges::generate(commits, [&] { return anyChanges(random); });
  const Path acknowledged = store.parent_path() / "acknowledged";
  const Fd notes = openFile(acknowledged, O_WRONLY | O_CREAT | O_TRUNC);
  crashesIn(static_cast<int>(random() % 3500), [&] {
    SqliteDatabase database(store);
    for (const TestCommit& changes : commits) {
      changes.commitTo(database);
      std::ignore = writeAll(notes, "+");
    }
  });
  const size_t done = std::filesystem::file_size(acknowledged);
  for (const TestCommit& changes : std::span(commits).first(done)) {
    changes.commitTo(model);
  }
  SqliteDatabase database(store);
  const RecordMap found = recordsIn(database);
  if (found != model && done < commits.size()) {
    commits[done].commitTo(model);
  }
  REQUIRE((found == model));
}

void commitAndCompare(const Path& store, RecordMap& model, std::mt19937& random) {
  SqliteDatabase database(store);
  for (int round = 0; round < 30; ++round) {
    const TestCommit changes = anyChanges(random);
    changes.commitTo(database);
    changes.commitTo(model);
    if (random() % 8 == 0) {
      database.tidy();
    }
    const std::string from = anyKey(random);
    const std::string until = keys::endOf(from.substr(0, from.size() - (random() % 3)));
    REQUIRE((recordsIn(database, from, until) ==
             RecordMap(model.lower_bound(from), model.lower_bound(until))));
  }
}

// As release 0.1.0 leaves it when it is killed, with its latest records in the log.
RecordMap writeFirstFormat(const Path& store, int records) {
  const Folder live;
  openFile(live.store(), O_WRONLY | O_CREAT);
  const Sqlite file(live.store(), SQLITE_OPEN_READWRITE);
  file.run(R"(
      PRAGMA synchronous = OFF; PRAGMA application_id = 0x4845444c; PRAGMA user_version = 1;
      CREATE TABLE records(key BLOB PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID;
      CREATE TABLE fence(epoch INTEGER NOT NULL); INSERT INTO fence VALUES(7);
      PRAGMA journal_mode = WAL; BEGIN)");
  RecordMap written;
  for (std::mt19937 random(1); records > 0; --records) {
    const std::string key = anyKey(random);
    const std::string& value = written[key] = Record(*anyRecord(random)).bytes();
    Sqlite::Statement(file, "INSERT OR REPLACE INTO records VALUES(?, ?, ?)")
        .with(key, value, int64_t{recordChecksum(key, value)})
        .step();
  }
  file.run("COMMIT");
  for (const size_t part : {0, 1}) {
    replaceFile(sqliteFiles(store).at(part),
                readFile(sqliteFiles(live.store()).at(part), SIZE_MAX));
  }
  return written;
}

void putEnds(Database& database, uint32_t app, uint32_t count) {
  std::mt19937 random(app);
  TestCommit changes;
  for (uint32_t number = 0; number < count; ++number) {
    changes.put(keys::result(app, number),
                Record::build([&](auto out) { fillEnd(out.initContainer(), random, number); }));
  }
  changes.commitTo(database);
}

int64_t blocksIn(const Path& store) {
  return Sqlite(store, SQLITE_OPEN_READONLY).integer("SELECT count(*) FROM blocks");
}

}  // namespace

TEST_CASE("a delta gives its text back, is short for a like text, and any bytes are safe to read") {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const std::string base = randomLetters(random, random() % 600);
    std::string text = base;
    const size_t size = round % 2 == 0 ? 8 * (random() % 4) : random() % 40;
    const size_t place = 8 * (random() % (1 + (base.size() / 8)));
    text.replace(place, 8 * (random() % 4),
                 round % 3 == 0 ? std::string(size, '\0') : randomLetters(random, size));
    std::string delta;
    std::string again;
    blocks::appendDelta(base, text, delta);
    blocks::applyDelta(base, delta, again);
    REQUIRE(again == text);
    CHECK((delta.size() < 64 || size % 8 != 0));

    delta.push_back(static_cast<char>(random()));
    delta[random() % delta.size()] = static_cast<char>(random() % 128);
    try {
      blocks::applyDelta(base, delta, again);
    } catch (const Error&) {  // Under the sanitizers, this is the only other way out.
    }
  }
}

TEST_CASE("a block's checksum never changes with the release") {
  CHECK(blocks::checksumOf({"live/app", std::string(21, '\0')}) == 3480473758525074904);
}

TEST_CASE("the SQLite store agrees with a map through commits, reopenings and crashes") {
  const std::string seeds = environmentValue("HEDDLE_STORE_SEEDS");
  for (int seed = 1; seed <= (seeds.empty() ? 2 : std::stoi(seeds)); ++seed) {
    CAPTURE(seed);
    const Folder folder;
    std::mt19937 random(seed);
    RecordMap model;
    for (int life = 0; life < 3; ++life) {
      commitAndCompare(folder.store(), model, random);
      crashWhileCommitting(folder.store(), model, random);
    }
    CHECK(inspectStore(folder.store()).damage.empty());
  }
}

TEST_CASE("a long history is gone at once, and its room is freed a little at a time") {
  const Folder folder;
  SqliteDatabase database(folder.store());
  for (const uint32_t app : {1, 2, 3}) {
    putEnds(database, app, app == 2 ? 10'000 : 10);
  }
  const int64_t blocks = blocksIn(folder.store());
  CHECK(blocks * 4096 < 10'000 * 80);
  TestCommit().erasePrefix(keys::history(2)).commitTo(database);
  CHECK(blocksIn(folder.store()) > blocks - 8);
  CHECK(recordsIn(database).size() == 20);
  CHECK(inspectStore(folder.store()).records.at("container") == 20);

  SqliteDatabase next(folder.store());
  CHECK(next.upkeep());
  while (next.tidy()) {
  }
  CHECK_FALSE(next.upkeep());
  CHECK(blocksIn(folder.store()) == 1);
  CHECK(recordsIn(next).size() == 20);
}

TEST_CASE("the log of a busy store stays short") {
  const Folder folder;
  SqliteDatabase database(folder.store());
  std::mt19937 random(1);
  const Record large = textRecord(randomLetters(random, limits::kMib));
  const Sqlite file(folder.store(), SQLITE_OPEN_READONLY);
  // The log's header counts how often it has begun again.
  const Fd log = openFile(sqliteFiles(folder.store())[1], O_RDONLY);
  for (int round = 0; round == 0 || readAt(log, 15, 1) < "\2"; ++round) {
    REQUIRE(round < 1000);
    TestCommit()
        .put(std::to_string(round % 2), large)
        .erase(std::to_string(1 - (round % 2)))
        .commitTo(database);
  }
}

TEST_CASE(
    "an erased secret leaves the store's file, though its neighbours were deltas against it") {
  const Folder folder;
  const auto holds = [&](const char* secret) {
    return readFile(folder.store(), SIZE_MAX).find(secret) != std::string::npos;
  };
  for (const bool erases : {false, true}) {
    {
      SqliteDatabase database(folder.store());
      TestCommit changes;
      if (erases) {
        changes.erasePrefix(keys::work(1)).erasePrefix(keys::work(3));
      } else {
        changes.put(keys::spec(1), textRecord("TOKEN=__SECRET-1"))
            .put(keys::spec(2), textRecord("TOKEN=__harmless"))
            .put(keys::spec(3), textRecord(std::string(90'000, 'x') + "SECRET-3"));
      }
      changes.commitTo(database);
    }
    CHECK(holds("SECRET-1") == !erases);
    CHECK(holds("SECRET-3") == !erases);
  }
}

TEST_CASE("damage to the history is named, and stops neither a start nor pruning") {
  const Folder folder;
  SqliteDatabase database(folder.store());
  putEnds(database, 1, 300);
  TestCommit()
      .put("live/cluster", textRecord(""))
      .put("secrets", textRecord(""))
      .commitTo(database);
  Sqlite(folder.store(), SQLITE_OPEN_READWRITE)
      .run("UPDATE blocks SET entries = substr(entries, 2) WHERE CAST(first AS TEXT) LIKE 'past%'");
  CHECK(recordsIn(database, "a", "m").size() == 1);
  CHECK(recordsIn(database, "r", "z").size() == 1);
  const auto named = doctest::Contains("the record 'past/0000000001/result/0000000000'");
  CHECK_THROWS_WITH_AS(recordsIn(database), named, Error);
  CHECK_THROWS_WITH_AS(putEnds(database, 1, 1), named, Error);
  CHECK(std::ssize(inspectStore(folder.store()).damage) == blocksIn(folder.store()) - 2);
  TestCommit().erasePrefix(keys::history(1)).commitTo(database);
  CHECK(inspectStore(folder.store()).damage.size() == 1);
}

TEST_CASE("a store of format 1 is upgraded whole, wherever that crashes or finds the disk full") {
  const Folder original;
  const RecordMap written = writeFirstFormat(original.store(), 30);
  bool stopped = true;
  int writes = 0;
  for (; stopped; ++writes) {
    CAPTURE(writes);
    const Folder folder;
    for (const size_t part : {0, 1}) {
      copy_file(sqliteFiles(original.store()).at(part), sqliteFiles(folder.store()).at(part));
    }
    const auto open = [&] { openStore(folder.store(), {}); };
    if (writes % 2 == 0) {
      stopped = crashesIn(writes / 2, open);
    } else {
      const FaultyWrites full(writes / 2, FaultyWrites::Fault::kFullDisk);
      CHECK_THROWS_AS(open(), Error);
      CHECK_FALSE(std::filesystem::exists(folder.store().string() + ".new"));
    }
    SqliteDatabase database(folder.store());
    REQUIRE((recordsIn(database) == written));
    CHECK(database.epoch() == 7);
    CHECK(inspectStore(folder.store()).format == kStoreFormat);
  }
  CHECK(writes > 20);
}

TEST_CASE("a damaged store of format 1 can be inspected, and is left as it is") {
  const Folder folder;
  const std::string key = writeFirstFormat(folder.store(), 60).rbegin()->first;
  Sqlite(folder.store(), SQLITE_OPEN_READWRITE)
      .run("UPDATE records SET checksum = 0 WHERE key = (SELECT max(key) FROM records)");
  const std::string cause = "keeps store format 1, since it cannot be upgraded: the record '" + key;
  CHECK_THROWS_WITH_AS(SqliteDatabase{folder.store()}, doctest::Contains(cause.c_str()), Error);
  const Inspection found = inspectStore(folder.store());
  CHECK((found.format == 1 && found.damage.size() == 1 && found.records.contains("task")));
}

}  // namespace heddle::unit
