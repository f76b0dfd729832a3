#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "actors/model/message.hpp"

namespace heddle {

using Record = Owned<wire::Record>;

// Ordered, checked records, an epoch, and batches' input files. Every failure is an Error.
class Database {
public:
  // Returns false to stop.
  using Visitor = std::function<bool(const std::string& key, const Record& record)>;

  virtual ~Database() = default;

  virtual uint32_t epoch() = 0;
  virtual uint32_t raiseEpoch() = 0;

  // Durable on return, or not applied at all. Refused unless `epoch` is the latest.
  virtual void commit(uint32_t epoch, capnp::List<wire::Change>::Reader changes) = 0;

  virtual void scan(const std::string& from, const std::string& until, const Visitor& visit) = 0;
  // As they are stored: a line whose number in its file is not its position plus one is followed
  // by a zero byte and that number.
  virtual std::vector<std::string> readLines(const std::string& input, uint32_t from,
                                             uint32_t limit) = 0;

  // Why it should be given no new work, though it can still commit. Empty if it has room.
  virtual std::string shortage() { return ""; }

  // A short step of the work that no commit should wait for. Returns when to call it again, if
  // that is needed before the next request.
  virtual std::optional<std::chrono::milliseconds> upkeep() { return std::nullopt; }

protected:
  // The fence. Call it inside the commit's transaction.
  void requireLatest(uint32_t writer);
};

// Answers a StoreRequest.
Message execute(Database& database, wire::StoreRequest::Reader request);

}  // namespace heddle
