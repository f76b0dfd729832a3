#include "runtime/hadoop/gateway/master_service.hpp"

#include "runtime/hadoop/gateway/attempt.hpp"
#include "runtime/hadoop/gateway/manager_link.hpp"

namespace heddle::hadoop {
namespace {

// The scheduler answers in far less, and a master may not call again for seconds.
constexpr std::chrono::milliseconds kGrantWait{50};
constexpr std::chrono::seconds kTidyInterval{20};
// After this, the manager is left to notice a master's silence. One that returns registers again.
constexpr int64_t kPatienceTicks = 120;
constexpr std::chrono::hours kAbandonedNotes{1};

}  // namespace

struct Masters::Seat {
  Seat(EventLoop& loop, const LocalNode& node, const ContainerId& master)
      : link(loop), attempt(link, master, node.folder.gateway() / master.text()) {
    attempt.onChange = [this] {
      for (auto& waiter : std::exchange(waiters, {})) {
        waiter->fulfill();
      }
    };
    link.start(attempt, node.dial);
  }

  // Sends what the call has brought about, and waits.
  kj::Promise<void> until(bool (*isMet)(const Attempt&)) {
    attempt.settle();
    return await(isMet);
  }

  kj::Promise<void> await(bool (*isMet)(const Attempt&)) {
    if (isMet(attempt)) {
      return kj::READY_NOW;
    }
    auto change = kj::newPromiseAndFulfiller<void>();
    waiters.push_back(std::move(change.fulfiller));
    return change.promise.then([this, isMet] { return await(isMet); });
  }

  ManagerLink link;
  Attempt attempt;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> waiters;
};

class Masters::Handler final : public Service {
public:
  explicit Handler(Masters& masters) : masters_(masters) {}

  Door door() override {
    return {.protocol = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB",
            .passwordFor = [this](const std::string& identifier) {
              const auto who = PassHolder::parse(identifier);
              if (!masters_.nodes_.contains(who.node)) {
                throw Error("that node is not here");
              }
              return masters_.nodes_.at(who.node).passOf(who.master);
            }};
  }

  Answer serve(const std::string& peer, const Call& call) override {
    using Method = Answer (Masters::*)(const PassHolder&, const std::string&);
    static const std::map<std::string_view, Method> kMethods{
        {"registerApplicationMaster", &Masters::registerMaster},
        {"allocate", &Masters::allocate},
        {"finishApplicationMaster", &Masters::finish}};
    return (masters_.*choose(kMethods, call))(PassHolder::parse(peer), call.request);
  }

private:
  Masters& masters_;
};

Masters::Masters(EventLoop& loop, LocalNodes& nodes) : loop_(loop), nodes_(nodes) {
  tasks_.add(keepTidy());
}

std::unique_ptr<Service> Masters::open() {
  return std::make_unique<Handler>(*this);
}

Answer Masters::registerMaster(const PassHolder& who, const std::string& request) {
  const auto registration = parsed<pb::Registration>(request);
  if (!seats_.contains(who.master)) {
    seats_.emplace(who.master, std::make_shared<Seat>(loop_, nodes_.at(who.node), who.master));
  }
  const auto seat = seats_.at(who.master);
  seat->attempt.beginRegistration(registration);
  return seat->until([](const Attempt& attempt) { return attempt.welcomed(); }).then([seat] {
    return seat->attempt.completeRegistration();
  });
}

Answer Masters::allocate(const PassHolder& who, const std::string& request) {
  const auto seat = seatOf(who);
  const auto call = parsed<pb::Allocate>(request);
  seat->attempt.beginAllocate(call);
  return seat->until([](const Attempt& attempt) { return !attempt.expectsGrants(); })
      .exclusiveJoin(loop_.after(kGrantWait))
      .then([seat, id = call.response_id()] { return seat->attempt.completeAllocate(id); });
}

Answer Masters::finish(const PassHolder& who, const std::string& request) {
  const auto seat = seatOf(who);
  seat->attempt.beginFinish(parsed<pb::Finish>(request));
  return seat->until([](const Attempt& attempt) { return attempt.dismissed(); }).then([seat] {
    return numberMessage(1);
  });
}

// Hadoop's client library answers this refusal by registering again, and repeating its asks.
std::shared_ptr<Masters::Seat> Masters::seatOf(const PassHolder& who) const {
  const auto found = seats_.find(who.master);
  if (found == seats_.end() || !found->second->attempt.welcomed()) {
    throw javaError(kNotRegistered, "the master in " + who.master.text() + " must register");
  }
  return found->second;
}

kj::Promise<void> Masters::keepTidy() {
  std::erase_if(seats_, [](const auto& entry) {
    return entry.second->attempt.silentTicks() > kPatienceTicks && entry.second.use_count() == 1;
  });
  const auto time = clock_.read();
  std::error_code gone;
  for (const auto& [name, node] : nodes_) {
    for (const auto& file : std::filesystem::directory_iterator(node.folder.gateway(), gone)) {
      const std::string master = file.path().filename();
      if (!master.starts_with("container_")) {
        continue;
      }
      if (std::ranges::any_of(seats_, [&](auto& seat) { return seat.first.text() == master; })) {
        std::filesystem::last_write_time(file, fileTimeAt(time.latest), gone);
      } else if (fileTimeAt(time.earliest) - file.last_write_time(gone) > kAbandonedNotes) {
        std::filesystem::remove(file, gone);
      }
    }
  }
  return loop_.after(kTidyInterval).then([this] { return keepTidy(); });
}

}  // namespace heddle::hadoop
