#include "runtime/host/host.hpp"

#include <map>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <caf/send.hpp>

namespace heddle {

// The one type of CAF message.
struct Envelope {
  enum class Kind : uint8_t { kDirectory, kMessage, kSettle, kReceipt, kChildEnded };
  using Directory = std::map<Address, caf::actor>;

  Kind kind = Kind::kMessage;
  Address from = Address::kNobody;
  Message message{};
  std::shared_ptr<const Directory> directory{};
};

}  // namespace heddle

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(heddle::Envelope)

namespace heddle {
namespace {

using Kind = Envelope::Kind;

// Gives one Actor a mailbox, a timer and children, and catches what it throws.
class MailboxActor final : public caf::event_based_actor, private Context {
public:
  MailboxActor(caf::actor_config& settings, std::shared_ptr<World> world, Member member)
      : caf::event_based_actor(settings),
        world_(std::move(world)),
        member_(std::move(member)),
        gauge_(world_->gaugeFor(member_.name)) {
    if (gauge_ != nullptr) {
      ++gauge_->instances;
    }
  }
  MailboxActor(const MailboxActor&) = delete;
  MailboxActor& operator=(const MailboxActor&) = delete;
  ~MailboxActor() override {
    if (gauge_ != nullptr) {
      --gauge_->instances;
      gauge_->waiting -= waiting_;
    }
  }

  // On the sender's thread.
  using caf::event_based_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* unit) override {
    if (gauge_ != nullptr) {
      ++waiting_;
      ++gauge_->waiting;
    }
    caf::event_based_actor::enqueue(std::move(element), unit);
  }

  caf::behavior make_behavior() override {
    set_default_handler(caf::drop);
    set_error_handler([](caf::error&) {});  // A message to a dead actor must not kill its sender.
    return {[this](const Envelope& envelope) {
      gauge_ != nullptr ? gaugedStep(envelope) : guardedStep(envelope);
    }};
  }

  void on_exit() override {
    for (const auto& [child, handle] : peers_) {
      if (child >= Address::kFirstChild) {
        caf::anon_send_exit(handle, caf::exit_reason::kill);
      }
    }
    peers_.clear();
    actor_.reset();
  }

private:
  [[nodiscard]] bool isChild() const { return member_.address >= Address::kFirstChild; }

  void gaugedStep(const Envelope& envelope) {
    --waiting_;
    --gauge_->waiting;
    const auto start = std::chrono::steady_clock::now();
    guardedStep(envelope);
    gauge_->busyNanos += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    gauge_->handled += envelope.message->isBatch()
                           ? envelope.message->getBatch().getMessages().size()
                           : (envelope.message ? 1 : 0);
  }

  void guardedStep(const Envelope& envelope) {
    try {
      if (envelope.kind == Kind::kDirectory) {
        peers_ = *envelope.directory;
      } else if (world_->beforeStep(member_.name, envelope.from, envelope.message)) {
        step(envelope);
        world_->afterStep(member_.name, *actor_);
      } else {
        quit();
      }
    } catch (const std::exception& error) {
      if (isChild()) {
        log(Level::kError, std::string("crashed: ") + error.what());
        leaveParent(error.what());
      } else {
        const auto* ours = dynamic_cast<const Error*>(&error);
        world_->crashed(member_.name, ours != nullptr ? *ours : Error("{}", error.what()));
        quit();
      }
    }
  }

  void step(const Envelope& envelope) {
    if (!actor_) {
      actor_ = std::exchange(member_.create, {})(*this);
    }
    if (envelope.kind == Kind::kSettle) {
      settleQueued_ = false;
      actor_->settle();
    } else if (envelope.kind == Kind::kReceipt) {
      world_->caughtUp(envelope.from);
    } else if (envelope.message->isHangUp()) {
      leaveParent("dismissed");
    } else {
      if (envelope.kind == Kind::kChildEnded) {
        peers_.erase(envelope.from);
      }
      actor_->deliver(envelope.from, *envelope.message);
      if (!std::exchange(settleQueued_, true)) {
        send(this, Envelope{Kind::kSettle});  // It goes behind whatever is already waiting.
      }
    }
  }

  void leaveParent(const std::string& why) {
    send(peers_.at(Address::kMain),
         Envelope{Kind::kChildEnded, member_.address, closedBecause(why)});
    quit();
  }

  [[nodiscard]] uint64_t now() const override { return world_->now(); }
  void log(Level level, const std::string& text) override {
    world_->log(level, member_.name, text);
  }
  void exit(int status) override { world_->exit(status); }

  void transmit(Address to, Message message) override {
    if (isChild() && message->isHangUp()) {
      leaveParent("it hung up");
    } else if (const auto peer = peers_.find(to); peer != peers_.end()) {
      send(peer->second, Envelope{Kind::kMessage, member_.address, std::move(message)});
    } else if (to < Address::kFirstChild) {
      world_->transmit(to, std::move(message));
    }
  }

  void tickAfter(std::chrono::milliseconds delay) override {
    delayed_send(this, delay,
                 Envelope{Kind::kMessage, Address::kNobody,
                          Message::build([](Draft out) { out.setTick(); })});
  }

  Address spawn(std::string childName, Owned<wire::Identity> who, ActorFactory create) override {
    const Address place = takeNext(nextChild_);
    const caf::actor child = peers_[place] = system().spawn<MailboxActor>(
        world_, Member{place, std::move(childName), std::move(create)});
    send(this, Envelope{Kind::kMessage, place, openedBy(*who)});
    send(child, Envelope{Kind::kDirectory,
                         {},
                         {},
                         std::make_shared<Envelope::Directory>(Envelope::Directory{
                             {Address::kMain, caf::actor_cast<caf::actor>(this)}})});
    send(child, Envelope{Kind::kMessage, Address::kMain, openedBy(*identity(wire::Role::MANAGER))});
    return place;
  }

  std::shared_ptr<World> world_;
  Member member_;
  MailboxGauge* gauge_;
  std::atomic<int64_t> waiting_ = 0;
  std::unique_ptr<Actor> actor_;
  Envelope::Directory peers_;
  Address nextChild_ = Address::kFirstChild;
  bool settleQueued_ = false;
};

struct Settings : caf::actor_system_config {
  explicit Settings(size_t threads) {
    // Work stealing, the default, spins while idle.
    set("scheduler.policy", threads == 0 ? caf::atom("testing") : caf::atom("sharing"));
    set("scheduler.max-threads", std::max<size_t>(threads, 1));
    set("scheduler.max-throughput", 256);
    set("logger.inline-output", true);
  }
};

}  // namespace

struct Host::System {
  explicit System(size_t threadCount) : threads(threadCount), settings(threadCount) {}

  caf::scheduler::test_coordinator& stepper() {
    return dynamic_cast<caf::scheduler::test_coordinator&>(actors.scheduler());
  }

  size_t threads;
  Settings settings;
  caf::actor_system actors{settings};
  caf::actor_clock::time_point start = actors.clock().now();
};

Host::Host(size_t threads) : system_(std::make_unique<System>(threads)) {}

Host::~Host() {
  if (system_->threads == 0) {
    system_->stepper().run();
    system_->actors.clock().cancel_all();
  }
}

size_t Host::runnable() const {
  return system_->stepper().jobs.size();
}

void Host::step(size_t index) {
  auto& stepper = system_->stepper();
  std::swap(stepper.jobs.front(), stepper.jobs.at(index));
  stepper.run_once();
}

std::optional<std::chrono::milliseconds> Host::nextTimer() const {
  const auto& timers = system_->stepper().clock().schedule();
  if (timers.empty()) {
    return std::nullopt;
  }
  return std::chrono::ceil<std::chrono::milliseconds>(timers.begin()->first - system_->start);
}

void Host::advanceTo(std::chrono::milliseconds sinceStart) {
  auto& stepper = system_->stepper();
  stepper.advance_time(system_->start + sinceStart - stepper.clock().now());
}

struct Mailbox::Handle {
  caf::actor actor;
};

void Mailbox::post(Address from, Message message) const {
  caf::anon_send(handle_->actor, Envelope{Kind::kMessage, from, std::move(message)});
}

void Mailbox::askForReceipt(Address peer) const {
  caf::anon_send(handle_->actor, Envelope{Kind::kReceipt, peer});
}

struct ActorSet::Handles {
  Envelope::Directory members;
  Mailbox main{nullptr};
};

ActorSet::ActorSet(Host& host, const std::shared_ptr<World>& world,
                   const std::vector<Member>& members)
    : handles_(std::make_unique<Handles>()) {
  for (const Member& member : members) {
    handles_->members[member.address] = host.system_->actors.spawn<MailboxActor>(world, member);
  }
  handles_->main = Mailbox(
      std::make_shared<Mailbox::Handle>(Mailbox::Handle{handles_->members.at(Address::kMain)}));
  // Every member is given the directory before any of them starts.
  const auto directory = std::make_shared<Envelope::Directory>(handles_->members);
  for (const Envelope& envelope :
       {Envelope{Kind::kDirectory, {}, {}, directory}, Envelope{Kind::kSettle}}) {
    for (const auto& [address, handle] : handles_->members) {
      caf::anon_send(handle, envelope);
    }
  }
}

ActorSet::~ActorSet() {
  for (const auto& [address, handle] : handles_->members) {
    caf::anon_send_exit(handle, caf::exit_reason::kill);
  }
}

const Mailbox& ActorSet::mailbox() const {
  return handles_->main;
}

}  // namespace heddle
