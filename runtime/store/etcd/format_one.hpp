#pragma once

#include "runtime/store/etcd/etcd_layout.hpp"

// Store format 1, from which every store migrates. It has a key for each record, whose value is a
// count of parts, a checksum and the record's first part. Any further parts follow under the same
// key, a zero byte and their number. A large commit was first written out whole, as an intent.
namespace heddle::format_one {

inline const std::string kRecordKeys = "records/";
inline const std::string kIntentKeys = "intent/";

// The range is of the records' own keys. Throws Error for a damaged record.
void scan(KeyValues& etcd, const KeyValues::Range& range, const Database::Visitor& visit);
ChangeList readIntent(KeyValues& etcd, int64_t revision);

// For a record that fits one value.
KeyValues::Operation put(const std::string& key, const Record& record);

}  // namespace heddle::format_one
