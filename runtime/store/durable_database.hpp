#pragma once

#include <set>

#include "runtime/store/database.hpp"
#include "runtime/store/inputs.hpp"

namespace heddle {

// Rises only with a migration from the one before.
constexpr int64_t kStoreFormat = 2;

// What the real stores share: checked records, and a folder of inputs beside them.
class DurableDatabase : public Database {
public:
  explicit DurableDatabase(const Path& folder) : inputs_(folder) {}

  void commit(uint32_t epoch, capnp::List<wire::Change>::Reader changes) final;
  std::vector<std::string> readLines(const std::string& input, uint32_t from,
                                     uint32_t limit) final {
    return inputs_.readLines(input, from, limit);
  }

  // Outside any manager's epoch. Returns whichever record is there afterwards.
  virtual Record putIfAbsent(const std::string& key, const Record& record) = 0;
  Record get(const std::string& key);

  Inputs& inputs() { return inputs_; }

protected:
  virtual void commitRecords(uint32_t epoch, capnp::List<wire::Change>::Reader changes) = 0;

private:
  Inputs inputs_;
};

uint32_t recordChecksum(std::string_view key, std::string_view value);

// These throw Error, naming `store`.
Record checkedRecord(std::string_view store, std::string_view key, std::string_view value,
                     int64_t checksum);
void requireFormat(std::string_view store, int64_t format, int64_t known = kStoreFormat);

// Throws Error once the last has been used.
uint32_t epochAfter(uint32_t epoch);

// The names of the inputs that unfinished applications may need.
std::set<std::string> inputsInUse(const std::vector<Record>& live);

}  // namespace heddle
