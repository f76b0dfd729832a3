#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <capnp/dynamic.h>
#include <capnp/serialize-text.h>

#include "actors/codec/credential_issuer.hpp"
#include "actors/core/actor.hpp"

// docs/faults.md describes the scripts.
namespace heddle::dialogue {

// A command has parts, with " | " between them.
struct Part {
  std::string text;
  std::string word;  // The first of `text`.
  std::string rest;
};
using Parts = std::vector<Part>;

// From Cap'n Proto's text format.
template <class T>
Owned<T> parse(const std::string& text) {
  return Owned<T>::build([&](typename T::Builder out) {
    capnp::TextCodec().decode(kj::StringPtr(text.c_str()), capnp::toDynamic(out));
  });
}

// One actor, whose peers and clock are played by a script.
class Dialogue final : public Context {
public:
  // Carries out one command, and returns what the actor did.
  std::vector<std::string> run(const std::string& command);

  // Adds a line to what the actor did.
  void note(const std::string& text);

  // Forgets the timers of any earlier actor.
  void begin(const ActorFactory& create);

  [[nodiscard]] uint64_t now() const override { return now_; }
  void transmit(Address to, Message message) override;
  void tickAfter(std::chrono::milliseconds delay) override { ticks_.insert(now_ + delay.count()); }
  Address spawn(std::string name, Owned<wire::Identity> who, ActorFactory create) override;
  void log(Level level, const std::string& text) override;
  void exit(int status) override;

  const CredentialIssuer issuer{"a signing key", "manager"};
  std::map<std::string, Address> peers{{"process", Address::kProcesses}};

  // For the commands that are no messages.
  std::function<void(const Parts&)> onCall;
  std::function<void(Address to, const Message&)> onSend = [](Address, const Message&) {};
  std::function<void()> onSettled = [] {};

  std::unique_ptr<Actor> actor;

private:
  struct Line {
    std::string text;
    uint64_t at;  // Since the command began.
    int times;
  };

  void obey(const std::string& command);
  void say(const std::string& peer, const std::string& text);
  void wait(const Parts& parts);
  void settle();
  [[nodiscard]] Message withSignedGrant(const Message& message) const;

  uint64_t now_ = 1'000'000;
  uint64_t commandAt_ = 0;
  std::multiset<uint64_t> ticks_;
  Address nextConnection_ = Address::kFirstConnection;
  Address nextChild_ = Address::kFirstChild;
  std::vector<std::pair<Address, Owned<wire::Identity>>> spawned_;  // Not yet connected.
  std::vector<Line> lines_;
};

// Each carries out `start KIND | …`.
void startSubject(Dialogue& dialogue, const Parts& parts);
void startSdkMaster(Dialogue& dialogue, const Parts& parts);
void startPolledMaster(Dialogue& dialogue, const Parts& parts);

// As TOML, with a part for each line but the first.
Owned<wire::Config> configIn(const Parts& parts);

}  // namespace heddle::dialogue
