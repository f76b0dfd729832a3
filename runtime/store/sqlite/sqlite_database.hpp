#pragma once

#include <array>

#include "runtime/store/durable_database.hpp"
#include "runtime/store/sqlite/checkpointer.hpp"
#include "runtime/store/sqlite/store_file.hpp"
#include "runtime/store/sqlite/store_reserve.hpp"

namespace heddle {

class SqliteDatabase final : public DurableDatabase {
public:
  // Creates the file if there is none, and upgrades an older one. Inputs are kept beside it.
  explicit SqliteDatabase(const Path& file, const UpgradeListener& onUpgrade = {});

  uint32_t epoch() override;
  uint32_t raiseEpoch() override;
  void scan(const std::string& from, const std::string& until, const Visitor& visit) override;
  Record putIfAbsent(const std::string& key, const Record& record) override;
  std::string shortage() override { return reserve_.refill(); }
  std::optional<std::chrono::milliseconds> upkeep() override;
  // Frees a little of the room of pruned history. False once there is no more that it can free.
  bool tidy();

  // For a cache: commits no longer wait for the disk, and a loss of power may damage the file.
  void stopSyncing() const { file_.run("PRAGMA synchronous = OFF"); }
  // SQLite's log keeps old pages, with whatever has since been erased from them.
  void emptyLog();

  // Whether one of its files was deleted or replaced. SQLite goes on using the ones that it opened.
  [[nodiscard]] bool isDisplaced() const;
  // All that it holds, displaced or not, as one new file.
  void copyTo(const Path& file) const { file_.copyTo(file); }

private:
  using FileStates = std::array<FileState, 3>;

  [[nodiscard]] FileStates look() const;
  FileStates requireInPlace() const;
  void requireUntouched();
  template <class Work>
  void transact(const Work& work);
  void commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) override;

  StoreReserve reserve_;
  Sqlite file_;
  Sqlite::Statement epoch_;
  Sqlite::Statement snapshot_;
  blocks::RecordTable records_;
  Checkpointer checkpointer_;
  std::array<Path, 3> paths_;
  FileStates seen_;  // At the end of the last transaction.
  bool isUntidy_ = true;
  std::chrono::steady_clock::time_point tidiedAt_;
};

}  // namespace heddle
