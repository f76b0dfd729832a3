#pragma once

#include "runtime/store/database.hpp"
#include "runtime/store/inputs.hpp"
#include "runtime/store/sqlite.hpp"

namespace heddle {

// Rises only with a migration from the one before.
constexpr int64_t kStoreFormat = 1;

// Throws unless the file is a Heddle store of a format that this build reads.
void requireKnownFormat(const Sqlite& file);

// Throws, naming the key, if a row of the `records` table fails its checksum.
Record checkedRecord(const Sqlite& file, const Sqlite::Statement& keyValueChecksum);

class SqliteDatabase final : public Database {
public:
  // Creates the file if there is none. Inputs are kept beside it.
  explicit SqliteDatabase(const Path& file);

  uint32_t epoch() override;
  uint32_t raiseEpoch() override;
  void commit(uint32_t epoch, capnp::List<wire::Change>::Reader changes) override;
  void scan(const std::string& from, const std::string& until, const Visitor& visit) override;
  std::vector<std::string> readLines(const std::string& input, uint32_t from,
                                     uint32_t limit) override {
    return inputs_.readLines(input, from, limit);
  }

  // Outside any manager's epoch: for the first start and for restoring.
  void put(const std::string& key, const Record& record);
  Record get(const std::string& key);

  Inputs& inputs() { return inputs_; }

private:
  void apply(wire::Change::Reader change);

  Sqlite file_;
  Inputs inputs_;
  Sqlite::Statement put_;
  Sqlite::Statement erase_;
};

// The names of the inputs that unfinished applications may need.
std::set<std::string> inputsInUse(const std::vector<Record>& live);

}  // namespace heddle
