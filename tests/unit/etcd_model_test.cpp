// Managers share a fake etcd. Between any two of their calls to it or to their replicas, one may
// crash, lose an answer, be refused, or be overtaken by another.

#include <random>

#include "actors/model/store_keys.hpp"
#include "runtime/config/home.hpp"
#include "runtime/store/etcd/etcd_database.hpp"
#include "runtime/store/etcd/format_one.hpp"
#include "tests/unit/fake_etcd.hpp"

namespace heddle::unit {
namespace etcd_model {

using std::chrono::seconds;
using Marks = std::map<std::string, std::string>;  // Each record is a mark.
using Changes = capnp::List<wire::Change>::Reader;

const std::string kLastCommit = "a/commit";  // Each commit puts its number here.
constexpr LogSizes kTinySizes{400, 500, 900, 2500, 3000};

struct Crash : std::exception {};

Record markOf(const std::string& text) {
  return Record::build([&](auto out) { out.setMark(text); });
}

void applyTo(Marks& marks, Changes changes) {
  for (const auto change : changes) {
    const std::string key = str(change.getKey());
    if (change.isPut()) {
      marks[key] = str(change.getPut().getMark());
    } else {
      marks.erase(marks.lower_bound(key),
                  marks.lower_bound(change.isErase() ? keys::after(key) : keys::endOf(key)));
    }
  }
}

Marks marksIn(Database& database) {
  Marks marks;
  database.scan("a", "z", [&](const std::string& key, const Record& record) {
    REQUIRE(marks.emplace(key, str(record->getMark())).second);
    return true;
  });
  return marks;
}

struct ReplicaDisk {
  Marks marks;
  bool isDamaged = false;
  bool hasTraces = false;  // Of erased records.
};

class MemoryReplica final : public Replica {
public:
  MemoryReplica(ReplicaDisk& disk, std::function<void()> mayFail)
      : disk_(disk), mayFail_(std::move(mayFail)) {}

  void apply(Changes changes) override {
    use();
    applyTo(disk_.marks, changes);
    disk_.hasTraces = true;
  }
  void scan(const std::string& from, const std::string& until,
            const Database::Visitor& visit) override {
    use();
    for (auto mark = disk_.marks.lower_bound(from);
         mark != disk_.marks.end() && mark->first < until &&
         visit(mark->first, markOf(mark->second));
         ++mark) {
    }
    use();
  }
  void clear() override { disk_ = {}; }
  void scrub() override { disk_.hasTraces = false; }
  std::string shortage() override { return ""; }

private:
  void use() {
    mayFail_();
    if (disk_.isDamaged) {
      throw ReplicaFailure("damaged");
    }
  }

  ReplicaDisk& disk_;
  std::function<void()> mayFail_;
};

class World {
public:
  World(uint64_t seed, Path inputs)
      : random_(seed), isShared_(oneIn(3)), inputs_(std::move(inputs)) {}

  void run() {
    if (oneIn(2)) {
      beginInFormatOne();
    }
    for (int turn = 0; turn < 120; ++turn) {
      act();
      disturb();
    }
    settle();
  }

private:
  struct Manager {
    ReplicaDisk disk;
    std::unique_ptr<EtcdDatabase> database;
    std::string term;  // Once it has won an election.
    uint32_t epoch = 0;
    bool isBusy = false;
  };

  class Connection final : public FakeEtcdClient {
  public:
    Connection(World& world, Manager& manager)
        : FakeEtcdClient(world.etcd_), world_(world), manager_(manager) {}

    Page range(const Range& range, size_t limit) override {
      world_.interfere();
      return FakeEtcdClient::range(range, std::min<size_t>(limit, 5));
    }
    bool transact(const std::vector<Condition>& conditions,
                  const std::vector<Operation>& operations) override {
      world_.interfere();
      const auto land = [&world = world_, term = manager_.term, conditions, operations] {
        return world.land(term, conditions, operations);
      };
      if (world_.strikes(60)) {
        world_.inFlight_.emplace_back(land);
        throw EtcdSilent("the request is still on its way");
      }
      if (world_.strikes(60)) {
        throw Error("etcd is full");
      }
      const bool landed = land();
      FakeEtcdClient::range({}, 0);  // For the revision.
      if (world_.strikes(60)) {
        throw Error("etcd has just become full");
      }
      world_.interfere();
      return landed && !world_.strikes(10);  // The answer was lost, and the next try failed.
    }

  private:
    World& world_;
    Manager& manager_;
  };

  bool oneIn(uint64_t odds) { return random_() % odds == 0; }
  bool strikes(uint64_t odds) { return hasFaults_ && oneIn(odds); }

  std::unique_ptr<EtcdDatabase> open(std::unique_ptr<KeyValues> client, ReplicaDisk& disk,
                                     std::function<void()> mayFail) {
    return std::make_unique<EtcdDatabase>(
        EtcdDatabase::Parts{std::move(client),
                            std::make_unique<MemoryReplica>(disk, std::move(mayFail)),
                            fmt::format("w{}", ++names_), [this] { return now_; },
                            [](const std::string&) {}, kTinySizes},
        inputs_);
  }

  // What a manager with no replica would find.
  Marks stored() {
    ReplicaDisk disk;
    const auto reader = open(std::make_unique<FakeEtcdClient>(etcd_), disk, [] {});
    reader->freeze();
    return marksIn(*reader);
  }

  bool land(const std::string& term, const std::vector<KeyValues::Condition>& conditions,
            const FakeEtcd::Operations& operations) {
    if (!FakeEtcdClient(etcd_).transact(conditions, operations)) {
      return false;
    }
    REQUIRE_MESSAGE(etcd_.meets({kLeaderKey, term}), "a manager wrote after its term");
    Marks found = stored();
    const std::string commit = found.contains(kLastCommit) ? found[kLastCommit] : "";
    if (commit != landed_.back()) {
      REQUIRE_MESSAGE(proposed_.contains(commit), "a commit landed twice, or after its refusal");
      after_[commit] = after_[landed_.back()];
      applyTo(after_[commit], proposed_.extract(commit).mapped()->getChanges());
      landed_.push_back(commit);
    }
    REQUIRE_MESSAGE((found == after_[commit]), "a commit is neither whole nor absent");
    return true;
  }

  void interfere() {
    if (strikes(150)) {
      throw Crash();
    }
    if (strikes(200)) {
      throw EtcdSilent("no answer");
    }
    if (strikes(25)) {
      act();
    }
    if (!inFlight_.empty() && strikes(4)) {
      std::exchange(inFlight_, {}).back()();
    }
  }

  std::string randomKey() {
    return fmt::format("{:c}/{}/{}", "blp"[random_() % 3], random_() % 3, random_() % 6);
  }

  // No two are equal, and some need several parts.
  std::string randomValue() {
    std::string value = fmt::format("v{}-", ++names_);
    for (size_t words = oneIn(15) ? 70 : 1; words > 0; --words) {
      value += fmt::format("{:x}", random_());
    }
    return value;
  }

  ChangeList randomChanges(const std::string& commit) {
    return ChangeList::build([&](auto out) {
      auto changes = out.initChanges(2 + (random_() % (oneIn(5) ? 25 : 4)));
      for (auto change : changes) {
        const std::string key = randomKey();
        if (oneIn(12)) {
          change.setKey(key.substr(0, oneIn(4) ? 2 : 4));
          change.setErasePrefix();
        } else if (change.setKey(key); oneIn(5)) {
          change.setErase();
        } else {
          change.initPut().setMark(randomValue());
        }
      }
      changes[0].setKey(kLastCommit);
      changes[0].initPut().setMark(commit);
    });
  }

  // Perhaps as a manager left it that died while it carried out a large commit.
  void beginInFormatOne() {
    const bool hasIntent = oneIn(2);
    const KeyValues::Operation head{kHeadKey, fmt::format("1 7 {:d} nonce", hasIntent)};
    Marks& marks = after_[""];
    for (int count = 0; count < 40; ++count) {
      const std::string key = randomKey();
      etcd_.apply({format_one::put(key, markOf(marks[key] = randomValue())), head});
    }
    if (hasIntent) {
      const ChangeList intent = randomChanges("");
      etcd_.apply({{format_one::kIntentKeys + "00000000", std::string(intent.bytes())}, head});
      applyTo(marks, intent->getChanges());
    }
  }

  void start(Manager& manager) {
    manager.database = open(std::make_unique<Connection>(*this, manager), manager.disk, [&] {
      if (strikes(400)) {
        throw Crash();
      }
      manager.disk.isDamaged = manager.disk.isDamaged || strikes(800);
    });
  }

  void takeOver(Manager& manager) {
    if (!etcd_.meets({kLeaderKey, std::nullopt})) {
      etcd_.apply({{kLeaderKey, "", keys::after(kLeaderKey)}});
    }
    manager.term = fmt::format("term{}", ++names_);
    etcd_.apply({{kLeaderKey, manager.term}});
    manager.database->leadAs(manager.term);
    manager.epoch = manager.database->raiseEpoch();
    REQUIRE(epochs_.insert(manager.epoch).second);
  }

  void commit(Manager& manager) {
    const std::string name = std::to_string(++names_);
    const ChangeList changes = proposed_[name] = randomChanges(name);
    try {
      manager.database->commit(manager.epoch, changes->getChanges());
    } catch (const Error&) {
      REQUIRE_MESSAGE(proposed_.erase(name) == 1, "a commit was refused, yet stored");
      throw;
    }
    REQUIRE_MESSAGE(!proposed_.contains(name), "a commit was acknowledged, yet not stored");
    requireSees(manager, std::ranges::find(landed_, name) - landed_.begin());
  }

  void requireSees(Manager& manager, ptrdiff_t earliest) {
    Marks found = marksIn(*manager.database);
    const std::string commit = found.contains(kLastCommit) ? found[kLastCommit] : "";
    REQUIRE(std::count(landed_.begin() + earliest, landed_.end(), commit) == 1);
    REQUIRE_MESSAGE((found == after_[commit]), "a replica differs from the store");
  }

  void follow(Manager& manager) {
    const auto earliest = std::ssize(landed_) - 1;
    manager.database->catchUp();
    manager.database->freeze();
    requireSees(manager, earliest);
  }

  void step(Manager& manager) {
    const bool hasLeader =
        std::ranges::any_of(managers_, [](auto& each) { return each.epoch > 0; });
    if (!manager.database) {
      start(manager);
    } else if (manager.epoch == 0) {
      if (!hasLeader || oneIn(15)) {
        takeOver(manager);
      } else if (oneIn(2)) {
        follow(manager);
      }
    } else if (oneIn(2)) {
      commit(manager);
    } else {
      now_ += seconds(random_() % 8);
      while (*manager.database->upkeep() < seconds(1) && !oneIn(5)) {
      }
    }
  }

  void act() {
    auto leader = std::ranges::find_if(managers_, [](auto& each) { return each.epoch > 0; });
    Manager& manager =
        leader != managers_.end() && oneIn(2) ? *leader : managers_[random_() % managers_.size()];
    if (std::exchange(manager.isBusy, true)) {
      return;
    }
    try {
      step(manager);
    } catch (const Crash&) {
      stop(manager);
    } catch (const std::runtime_error& error) {
      INFO(error.what());
      REQUIRE(std::string_view(error.what()).find("restore a backup") == std::string_view::npos);
      stop(manager);
    }
    manager.isBusy = false;
  }

  static void stop(Manager& manager) {
    manager.database.reset();
    manager.epoch = 0;
  }

  void disturb() {
    if (isShared_ && oneIn(30)) {
      etcd_.writeAsAnother();
    }
    if (isShared_ && oneIn(60)) {
      etcd_.compacted = etcd_.revision;
    }
    if (oneIn(40)) {
      snapshot_ = {etcd_, landed_, epochs_};
    }
    if (snapshot_ && oneIn(100)) {  // etcd is restored. Replicas stay, and so do the standbys.
      std::tie(etcd_, landed_, epochs_) = *snapshot_;
      inFlight_.clear();
      for (Manager& manager : managers_) {
        if (manager.epoch > 0) {
          stop(manager);
        }
      }
    }
  }

  // A minute after the faults end, etcd and the replicas hold the records and nothing else.
  void settle() {
    hasFaults_ = false;
    for (Manager& manager : managers_) {
      start(manager);
    }
    takeOver(managers_[0]);
    managers_[0].database->commit(managers_[0].epoch, {});
    passTime(seconds(60));
    CHECK(etcd_.pairs(format_one::kRecordKeys, keys::endOf(format_one::kRecordKeys)).empty());
    for (int round = 0; round < 12; ++round) {
      commit(managers_[0]);
      passTime(seconds(1));
    }
    const ChangeList ending = proposed_["end"] = ChangeList::build([](auto out) {
      auto changes = out.initChanges(2);
      changes[0].setKey(kLastCommit);
      changes[0].initPut().setMark("end");
      changes[1].setKey("l/1/");
      changes[1].setErasePrefix();
    });
    managers_[0].database->commit(managers_[0].epoch, ending->getChanges());
    passTime(seconds(60));
    requireNoLeftovers();
    CHECK((isShared_ || etcd_.compacted > 0));
  }

  void passTime(seconds time) {
    for (const auto end = now_ + time; now_ < end; now_ += seconds(1)) {
      while (*managers_[0].database->upkeep() < seconds(1)) {
      }
      managers_[1].database->catchUp();
    }
  }

  void requireNoLeftovers() {
    requireSees(managers_[1], std::ssize(landed_) - 1);
    CHECK(!(managers_[0].disk.hasTraces || managers_[1].disk.hasTraces));
    FakeEtcdClient client(etcd_);
    Marks inPieces;
    size_t bytes = 0;
    size_t records = 0;
    for (ListReader pieces(client, {kPieceKeys, keys::endOf(kPieceKeys)});
         const auto piece = pieces.next();) {
      applyTo(inPieces, piece->list->getChanges());
      records += piece->list->getChanges().size();
      bytes += piece->storedBytes;
    }
    CHECK((inPieces == after_["end"] && records == inPieces.size()));
    for (const auto& pair : etcd_.pairs("", "\xff")) {
      bytes -= pair.key == kHeadKey || pair.key == kLeaderKey ? 0 : pair.value.size();
    }
    CHECK_MESSAGE(bytes == 0, "something besides the pieces is left");
  }

  std::mt19937_64 random_;
  bool isShared_;
  Path inputs_;
  bool hasFaults_ = true;
  EtcdDatabase::Time now_{};
  uint64_t names_ = 0;
  FakeEtcd etcd_;
  std::array<Manager, 3> managers_;
  std::vector<std::function<void()>> inFlight_;
  std::map<std::string, ChangeList> proposed_;  // Commits that may yet land.
  std::vector<std::string> landed_{""};
  std::map<std::string, Marks> after_;  // The store after each commit.
  std::set<uint32_t> epochs_;
  std::optional<std::tuple<FakeEtcd, std::vector<std::string>, std::set<uint32_t>>> snapshot_;
};

}  // namespace etcd_model

TEST_CASE("the log in etcd loses no commit, whatever befalls its managers") {
  std::string inputs = std::filesystem::temp_directory_path() / "heddle-model-XXXXXX";
  REQUIRE(mkdtemp(inputs.data()) != nullptr);
  const auto tidyUp = kj::defer([&] { std::filesystem::remove_all(inputs); });
  const std::string asked = environmentValue("HEDDLE_ETCD_SEEDS");
  for (uint64_t seed = 1; seed <= (asked.empty() ? 30 : std::stoull(asked)); ++seed) {
    CAPTURE(seed);
    etcd_model::World(seed, inputs).run();
  }
}

}  // namespace heddle::unit
