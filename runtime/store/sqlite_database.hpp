#pragma once

#include "runtime/store/durable_database.hpp"
#include "runtime/store/sqlite.hpp"

namespace heddle {

// Throws unless the file is a Heddle store of a format that this build reads.
void requireKnownFormat(const Sqlite& file);

// Throws, naming the key, if a row of the `records` table fails its checksum.
Record checkedRecord(const Sqlite& file, const Sqlite::Statement& keyValueChecksum);

class SqliteDatabase final : public DurableDatabase {
public:
  // Creates the file if there is none. Inputs are kept beside it.
  explicit SqliteDatabase(const Path& file);

  uint32_t epoch() override;
  uint32_t raiseEpoch() override;
  void scan(const std::string& from, const std::string& until, const Visitor& visit) override;
  Record putIfAbsent(const std::string& key, const Record& record) override;

private:
  void commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) override;
  void put(const std::string& key, const Record& record);

  Sqlite file_;
  Sqlite::Statement put_;
  Sqlite::Statement erase_;
};

}  // namespace heddle
