#include "runtime/store/durable_database.hpp"

#include <zlib.h>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle {

void DurableDatabase::commit(uint32_t epoch, capnp::List<wire::Change>::Reader changes) {
  std::vector<std::string> newInputs;
  for (const auto change : changes) {
    if (change.isKeepInput()) {
      newInputs.push_back(str(change.getKey()));
    }
  }
  inputs_.keep(newInputs);
  commitRecords(epoch, changes);
  for (const auto change : changes) {
    if (change.isKeepInput()) {
      inputs_.dropUpload(str(change.getKey()));
    } else if (change.isEraseInput()) {
      inputs_.erase(str(change.getKey()));
    }
  }
}

Record DurableDatabase::get(const std::string& key) {
  Record found;
  scan(key, keys::after(key), [&](const std::string&, const Record& record) {
    found = record;
    return false;
  });
  return found;
}

uint32_t recordChecksum(std::string_view key, std::string_view value) {
  return crc32_z(crc32_z(0, asData(key).begin(), key.size()), asData(value).begin(), value.size());
}

Record checkedRecord(std::string_view store, std::string_view key, std::string_view value,
                     int64_t checksum) {
  if (recordChecksum(key, value) != checksum) {
    throw Error(
        "the record '{}' in {} is damaged; see 'heddle admin inspect', and restore a backup", key,
        store);
  }
  return decode<wire::Record>(value);
}

void requireFormat(std::string_view store, int64_t format, int64_t known) {
  if (format != known) {
    throw Error(
        "{} has store format {}, and this Heddle reads format {}; run the newer Heddle that wrote "
        "it",
        store, format, known);
  }
}

uint32_t epochAfter(uint32_t epoch) {
  if (epoch + 1 >= 1U << (64 - ContainerId::kSequenceBits)) {
    throw Error("the cluster has used every epoch; back it up and restore it to start anew");
  }
  return epoch + 1;
}

std::set<std::string> inputsInUse(const std::vector<Record>& live) {
  std::set<std::string> names;
  wire::AppRecord::Reader app;  // A spec follows its application's record.
  for (const Record& record : live) {
    if (record->isApp()) {
      app = record->getApp();
      if (app.getKeepsInput()) {
        names.insert(keys::input(view(app.getReport().getUser()), view(app.getSubmitKey())));
      }
    } else if (record->isSpec()) {
      names.merge(keys::inputsOf(record->getSpec(), view(app.getReport().getUser()),
                                 view(app.getSubmitKey())));
    }
  }
  return names;
}

}  // namespace heddle
