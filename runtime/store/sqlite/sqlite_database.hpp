#pragma once

#include <array>

#include "runtime/store/durable_database.hpp"
#include "runtime/store/sqlite/sqlite.hpp"
#include "runtime/store/sqlite/store_reserve.hpp"

namespace heddle {

// Throws unless the file is a Heddle store of a format that this build reads.
void requireKnownFormat(const Sqlite& file);

bool isBackup(const Sqlite& file);

// Throws, naming the key, if a row of the `records` table fails its checksum.
Record checkedRecord(const Sqlite& file, const Sqlite::Statement& keyValueChecksum);

// The store's own file, and then the two that SQLite keeps beside it.
std::array<Path, 3> sqliteFiles(const Path& store);

class SqliteDatabase final : public DurableDatabase {
public:
  // Creates the file if there is none. Inputs are kept beside it.
  explicit SqliteDatabase(const Path& file);

  uint32_t epoch() override;
  uint32_t raiseEpoch() override;
  void scan(const std::string& from, const std::string& until, const Visitor& visit) override;
  Record putIfAbsent(const std::string& key, const Record& record) override;
  std::string shortage() override { return reserve_.refill(); }

  // Whether one of its files was deleted or replaced. SQLite goes on using the ones that it opened.
  [[nodiscard]] bool isDisplaced() const;
  // All that it holds, displaced or not, as one new file.
  void copyTo(const Path& file) const { file_.copyTo(file); }

private:
  struct FileState {
    uint64_t inode = 0;  // Zero if there is no file.
    uint64_t size = 0;
    int64_t modifiedNanos = 0;

    bool operator==(const FileState&) const = default;
  };
  using FileStates = std::array<FileState, 3>;

  [[nodiscard]] FileStates look() const;
  FileStates requireInPlace() const;
  template <class Work>
  void transact(const Work& work);
  void commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) override;
  void put(const std::string& key, const Record& record);

  StoreReserve reserve_;
  Sqlite file_;
  Sqlite::Statement put_;
  Sqlite::Statement erase_;
  FileStates seen_;  // At the end of the last transaction.
};

}  // namespace heddle
