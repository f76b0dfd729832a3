#include "runtime/store/etcd/space_watch.hpp"

#include <algorithm>
#include <map>

#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "runtime/store/etcd/format_one.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kQuietLookInterval{60};
constexpr std::chrono::seconds kShortLookInterval{2};
constexpr std::chrono::seconds kHistoryKept{60};
constexpr uint64_t kLooksForEachQuota = 64;
constexpr uint64_t kMostRoomForFile = 100 * limits::kMib;
constexpr int kMostReadsForEachLook = 200;

// The head and the leader's key, as they were at one revision. No transaction writes both, and
// every transaction of Heddle's writes one.
using OwnKeys = std::map<std::string, KeyValues::Pair>;

OwnKeys ownKeysAt(KeyValues& etcd, int64_t revision) {
  constexpr size_t kMostKeys = 1000;  // Format 1's intents lie between the two.
  OwnKeys found;
  for (auto& pair :
       etcd.range({kHeadKey, keys::after(kLeaderKey), revision, true}, kMostKeys).pairs) {
    if (pair.key == kHeadKey || pair.key == kLeaderKey) {
      found.emplace(pair.key, pair);
    }
  }
  return found;
}

// At least so many revisions between the two are this cluster's.
int64_t writesBetween(const OwnKeys& before, const OwnKeys& after) {
  int64_t writes = 0;
  for (const auto& [key, pair] : after) {
    const auto earlier = before.find(key);
    const bool isSameKey = earlier != before.end() && earlier->second.createdAt == pair.createdAt;
    writes += pair.version - (isSameKey ? earlier->second.version : 0);
  }
  const bool leaderWent = before.contains(kLeaderKey) && !after.contains(kLeaderKey);
  return writes + (leaderWent ? 1 : 0);
}

// Format 1 put these without replacing the head.
bool beganCluster(KeyValues& etcd, int64_t revision) {
  const auto records = {keys::kSecrets, keys::kSharedFolder, keys::kRestoring};
  return std::ranges::any_of(records, [&](const char* record) {
    const std::string key = format_one::kRecordKeys + record;
    const auto pairs = etcd.range({key, key + '\0', revision, true}, 1).pairs;
    return !pairs.empty() && pairs[0].changedAt == revision;
  });
}

}  // namespace

bool SpaceWatch::isDue(Time now, uint64_t written) const {
  return !lastLook_ ||
         now - lastLook_->time >= (shortage_.empty() ? kQuietLookInterval : kShortLookInterval) ||
         written - lastLook_->written >=
             (space_ ? space_->quota / kLooksForEachQuota : historyBytes_);
}

void SpaceWatch::step(Time now, uint64_t written) {
  if (!isDue(now, written)) {
    return;
  }
  lastLook_ = {now, written, etcd_.revision()};
  if (const auto space = etcd_.space()) {
    space_ = space;
  }
  try {
    compactIfDue(*lastLook_);
  } catch (const std::runtime_error&) {
    // Somebody else has compacted further, this user may not, or the next time will do.
  }
  shortage_ = describeShortage();
}

void SpaceWatch::compactIfDue(const Moment& now) {
  // etcd copies every page that it compacts, so that can briefly take as much room again.
  const bool isTight = space_ && space_->used > space_->quota / 4;
  if (!isTight && nextCompaction_.revision != 0 &&
      (now.time - nextCompaction_.time < kHistoryKept ||
       now.written - nextCompaction_.written < historyBytes_)) {
    return;
  }
  const int64_t revision = std::exchange(nextCompaction_, now).revision;
  if (revision == 0 && !isTight) {
    return;
  }
  shared_ = etcd_.holdsOtherKeys();
  if (!shared_ && accountForHistory(etcd_.revision()) && revision > compacted_) {
    compacted_ = revision;
    etcd_.compact(revision);
  }
}

bool SpaceWatch::isKept(int64_t revision) {
  try {
    ownKeysAt(etcd_, revision);
    return true;
  } catch (const EtcdCompacted&) {
    return false;
  }
}

int64_t SpaceWatch::oldestRevision(int64_t latest) {
  int64_t gone = ownUntil_;
  while (latest - gone > 1) {
    const int64_t middle = gone + ((latest - gone) / 2);
    (isKept(middle) ? latest : gone) = middle;
  }
  return latest;
}

// Counts its own writes in a stretch of revisions, and halves the stretch where they fall short.
// False if it meets another's revision, or has read enough for now.
bool SpaceWatch::accountForHistory(int64_t until) {
  if (!isKept(ownUntil_)) {
    ownUntil_ = oldestRevision(until);
  }
  OwnKeys before = ownKeysAt(etcd_, ownUntil_);
  int64_t stretch = until - ownUntil_;
  for (int reads = 0; ownUntil_ < until && reads < kMostReadsForEachLook; ++reads) {
    stretch = std::min(stretch, until - ownUntil_);
    OwnKeys after = ownKeysAt(etcd_, ownUntil_ + stretch);
    if (writesBetween(before, after) >= stretch ||
        (stretch == 1 && beganCluster(etcd_, ownUntil_ + 1))) {
      before = std::move(after);
      ownUntil_ += stretch;
      stretch *= 2;
    } else if (stretch > 1) {
      stretch /= 2;
    } else {
      shared_ = true;
      return false;
    }
  }
  return ownUntil_ >= until;
}

// The rest of the quota is kept for ending work, and for electing a leader.
std::string SpaceWatch::describeShortage() const {
  if (!space_) {
    return "";
  }
  const auto [quota, file, used] = *space_;
  if (used <= quota / 5 * 4 && file + std::min(quota / 4, kMostRoomForFile) <= quota) {
    return "";
  }
  std::string remedy;
  if (used > quota / 2) {
    remedy = shared_ ? "Heddle does not compact an etcd that others use, so set its "
                       "--auto-compaction-retention and run 'etcdctl compact', and then "
                     : "raise its --quota-backend-bytes; or lower history.containers, see that "
                       "it is compacted, and then ";
  }
  return fmt::format(
      "etcd takes {} of its quota of {}, so no new work is taken or started; {}run 'etcdctl "
      "defrag' on each member",
      bytesText(file), bytesText(quota), remedy);
}

}  // namespace heddle
