#include "runtime/store/etcd/head.hpp"
#include "runtime/store/etcd/space_watch.hpp"
#include "tests/unit/fake_etcd.hpp"

namespace heddle::unit {
namespace {

struct WatchedEtcd {
  FakeEtcd etcd;
  FakeEtcdClient client{etcd};
  HeadWriter writer{client, "writer"};
  SpaceWatch watch{client, 1000};
  SpaceWatch::Time now{};

  // Whether etcd was compacted during three busy minutes, with an election in each.
  bool compacts() {
    const int64_t before = etcd.compacted;
    for (int minute = 0; minute < 3; ++minute) {
      etcd.apply({{kLeaderKey, "somebody"}});
      for (int write = 0; write < 50; ++write) {
        writer.advance(writer.head, {});
      }
      etcd.apply({{kLeaderKey, "", "leaderz"}});
      watch.step(now += std::chrono::minutes(1), writer.bytesWritten());
    }
    return etcd.compacted > before;
  }
};

}  // namespace

TEST_CASE("history is compacted only while all of it is the cluster's own") {
  WatchedEtcd watched;
  CHECK(watched.compacts());
  watched.etcd.writeAsAnother();
  CHECK(!watched.compacts());
  CHECK(!watched.compacts());
  watched.etcd.compacted = watched.etcd.revision;
  watched.etcd.holdsOtherKeys = true;
  CHECK(!watched.compacts());
  watched.etcd.holdsOtherKeys = false;
  CHECK(watched.compacts());
}

TEST_CASE("a quota that is nearly used is a shortage, with the remedy that fits") {
  WatchedEtcd watched;
  const auto shortageAt = [&](uint64_t file, uint64_t used) {
    watched.client.reportedSpace = {uint64_t{100} << 25, file << 25, used << 25};
    watched.compacts();
    return watched.watch.shortage();
  };
  CHECK(shortageAt(90, 79).empty());
  CHECK(shortageAt(98, 10).find("started; run 'etcdctl defrag'") != std::string::npos);
  CHECK(shortageAt(90, 81).find("--quota-backend-bytes") != std::string::npos);
  CHECK(watched.watch.hasRoomForCheckpoint());
  CHECK((!shortageAt(92, 91).empty() && !watched.watch.hasRoomForCheckpoint()));
  watched.etcd.writeAsAnother();
  CHECK(shortageAt(90, 81).find("an etcd that others use") != std::string::npos);
  CHECK(shortageAt(90, 20).empty());
}

}  // namespace heddle::unit
