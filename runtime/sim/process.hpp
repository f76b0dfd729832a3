#pragma once

#include "actors/core/unanswered_heartbeat.hpp"
#include "runtime/sim/network.hpp"
#include "runtime/sim/observer.hpp"

namespace heddle::sim {

class Process;

// What all of a simulation's processes share.
struct Stage {
  explicit Stage(uint64_t seed) : timeline(seed) {}

  Timeline timeline;
  Network network{timeline};
  std::map<std::string, std::shared_ptr<Process>> processes;  // The latest of each name.
  std::vector<std::weak_ptr<Process>> everStarted;
  std::map<std::string, Duration> skews;
  std::multiset<std::string> doomedActors;  // "process/actor": each throws at its next step.

  std::function<void(const std::string& actor, Received message)> onMessage;
  std::function<void(const Actor& state)> onStep;
  std::function<void(Received message)> eavesdropper;
  Observer* observer = nullptr;

  std::vector<std::string> applicationErrors;  // What masters and workers have thrown.

  // The first thing to have gone wrong that no fault explains.
  std::string violation;
  void require(bool holds, const std::function<std::string()>& otherwise);

  [[nodiscard]] uint64_t wallClock(const std::string& process) const;
  [[nodiscard]] std::shared_ptr<Process> find(const std::string& name) const;
};

// One life of a simulated process: production actors, with a simulated world around them.
class Process final : public World, public std::enable_shared_from_this<Process> {
public:
  // Use `start`.
  Process(Stage& stage, std::string name) : stage_(stage), name_(std::move(name)) {}

  static std::shared_ptr<Process> start(Stage& stage, const std::string& name,
                                        std::vector<Member> members);

  // Keeps a connection to whichever process has that name.
  void dial(const std::string& peer, wire::Role peerRole, const Owned<wire::Identity>& self);

  // Another manager has begun. This process dials it as soon as its own has fallen silent.
  void searchForSuccessor();

  // At once, as by SIGKILL.
  void kill();

  // It runs on, but loses its connections and makes no more.
  void cutOff();

  // From a connection. False if that has closed.
  bool receive(Address from, const Message& frame);

  // From this process's own code.
  void post(Address from, const Message& message);

  [[nodiscard]] bool alive() const { return actors_.has_value(); }

  bool muted = false;        // What it sends on connections is lost.
  bool ignoresExit = false;  // Its actors then run on, as the gateway's sessions do.
  std::function<void(int status)> onExit = [](int) {};
  std::function<void(const Error&)> onCrash = [](const Error&) {};
  std::function<void(const Message&)> onLocalMessage = [](const Message&) {};

private:
  class ObservedContext;

  struct Connection {
    Network::Wire wire;
    std::function<void()> onClosed{};
    Owned<wire::Identity> self{};  // If this side dialled.
    UnansweredHeartbeat heartbeat{};
  };

  [[nodiscard]] uint64_t now() const override;
  void transmit(Address to, Message message) override;
  void log(Level level, const std::string& actor, const std::string& text) override;
  void exit(int status) override;
  void crashed(const std::string& actor, const Error& error) override;
  bool beforeStep(const std::string& actor, Address from, const Message& message) override;
  void afterStep(const std::string& actor, const Actor& state) override;

  [[nodiscard]] Party partyOf(const std::string& actor) const;
  void close(Address address, const std::string& why);
  void traceStep(const std::string& actor, Address from, Received message) const;

  Stage& stage_;
  std::string name_;
  std::list<std::shared_ptr<Context>> contexts_;
  bool dials_ = true;
  bool settling_ = false;  // In the present step.
  std::optional<ActorSet> actors_;
  std::map<Address, Connection> connections_;
  Address nextAddress_ = Address::kFirstConnection;
};

// What wall clocks read when a simulation begins.
constexpr uint64_t kStartOfTimeMs = 1'700'006'394'000;  // Six seconds before a midnight in UTC.

// How long supervision takes to restart what has crashed.
constexpr Duration kRestartDelay{20};

// What an injected crash says.
constexpr const char* kInjectedCrash = "injected crash";

}  // namespace heddle::sim
