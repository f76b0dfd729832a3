#include "runtime/store/database.hpp"

#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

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

void readTaskInputs(Database& database, wire::Read::Reader read, wire::Page::Builder page) {
  const auto stored = database.readLines(str(read.getKey()), read.getLinesFrom(), read.getLimit());
  auto lines = page.initLines(stored.size());
  auto numbers = page.initLineNumbers(stored.size());
  for (unsigned index = 0; index < stored.size(); ++index) {
    const size_t end = stored[index].find('\0');
    uint32_t number = read.getLinesFrom() + index + 1;
    if (end != std::string::npos && !absl::SimpleAtoi(stored[index].substr(end + 1), &number)) {
      number = 0;
    }
    lines.set(index, stored[index].substr(0, end));
    numbers.set(index, number);
  }
}

void readPage(Database& database, wire::Read::Reader read, wire::Page::Builder page) {
  try {
    if (read.isUntil()) {
      readEntries(database, read, page);
    } else {
      readTaskInputs(database, read, page);
    }
  } catch (const Error& error) {
    page.setError(error.what());
  }
}

}  // namespace

void Database::requireLatest(uint32_t writer) {
  if (const uint32_t latest = epoch(); writer != latest) {
    throw Error("a manager of epoch {} has taken over from this one", latest);
  }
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
    if (const std::string shortage = database.shortage(); !shortage.empty()) {
      reply.setShortage(shortage);
    }
    auto pages = reply.initPages(request.getReads().size());
    for (unsigned index = 0; index < pages.size(); ++index) {
      readPage(database, request.getReads()[index], pages[index]);
    }
  });
}

}  // namespace heddle
