#include "runtime/store/database.hpp"

#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle {
namespace {

void readEntries(Database& database, wire::Read::Reader read, wire::Page::Builder page) {
  std::vector<std::pair<std::string, Record>> found;
  size_t bytes = 0;
  database.scan(str(read.getKey()), str(read.getUntil()),
                [&](const std::string& key, const Record& record) {
                  found.emplace_back(key, record);
                  bytes += record.bytes().size();
                  return found.size() < read.getLimit() && bytes < limits::kPageBytes;
                });
  auto entries = page.initEntries(found.size());
  for (unsigned index = 0; index < found.size(); ++index) {
    entries[index].setKey(found[index].first);
    entries[index].setRecord(*found[index].second);
  }
}

void readPage(Database& database, wire::Read::Reader read, wire::Page::Builder page) {
  try {
    if (read.isUntil()) {
      readEntries(database, read, page);
    } else {
      const auto lines =
          database.readLines(str(read.getKey()), read.getLinesFrom(), read.getLimit());
      copyInto(page.initLines(lines.size()), lines);
    }
  } catch (const Error& error) {
    page.setError(error.what());
  }
}

// A store that has no record of the clock is at least as late as its cluster's beginning.
uint64_t lastKnownTime(Database& database) {
  uint64_t time = 0;
  for (const char* key : {keys::kCluster, keys::kClock}) {
    database.scan(key, keys::after(key), [&](const std::string&, const Record& record) {
      if (record->isCluster()) {
        time = record->getCluster().getClusterTime();
      } else if (uint64_t stored = 0; absl::SimpleAtoi(str(record->getMark()), &stored)) {
        time = stored;
      }
      return false;
    });
  }
  return time;
}

}  // namespace

void Database::requireLatest(uint32_t writer) {
  if (const uint32_t latest = epoch(); writer != latest) {
    throw Error("a manager of epoch {} has taken over from this one", latest);
  }
}

manager::Snapshot takeOver(Database& database) {
  manager::Snapshot snapshot;
  try {
    snapshot.epoch = database.raiseEpoch();
  } catch (const Error& error) {
    snapshot.epoch = database.epoch();
    snapshot.writeError = error.what();
  }
  database.scan(keys::kLive, keys::endOf(keys::kLive),
                [&](const std::string&, const Record& record) {
                  snapshot.records.push_back(record);
                  return true;
                });
  snapshot.lastKnownTime = lastKnownTime(database);
  return snapshot;
}

Message execute(Database& database, wire::StoreRequest::Reader request) {
  return Message::build([&](Draft out) {
    auto reply = out.initStoreReply();
    try {
      if (request.getChanges().size() > 0) {
        database.commit(request.getEpoch(), request.getChanges());
      }
    } catch (const Error& error) {
      reply.setError(error.what());
      return;
    }
    auto pages = reply.initPages(request.getReads().size());
    for (unsigned index = 0; index < pages.size(); ++index) {
      readPage(database, request.getReads()[index], pages[index]);
    }
  });
}

}  // namespace heddle
