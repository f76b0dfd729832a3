#pragma once

#include <map>
#include <set>

#include <absl/container/btree_map.h>

#include "actors/codec/packed.hpp"
#include "actors/codec/patch.hpp"
#include "actors/core/actor.hpp"
#include "actors/core/blocks.hpp"
#include "actors/core/uplink.hpp"
#include "actors/model/exit.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/resources.hpp"

namespace heddle {

// The master's side of the AppMaster protocol, shared by every kind of master. It knows
// which containers it holds and says so on every connection, so each one's end arrives exactly
// once, whatever restarts in between.
class MasterSession : public Actor {
protected:
  MasterSession(Context& context, AppId app) : MasterSession(context, ContainerId{app}) {}

  // For a node that speaks for the master in this container.
  MasterSession(Context& context, const ContainerId& master)
      : Actor(context), master_(master), manager_(exchange()) {}

  // For a master that the manager takes to be registered from the start. `onRegistered` is not
  // called.
  void skipRegistration() { skipsRegistration_ = true; }
  virtual void addToRegistration(wire::RegisterMaster::Builder /*out*/) const {}

  // The manager has forgotten all asks, so this must state them again.
  virtual void onRegistered(uint32_t attempt) = 0;
  virtual void onGranted(wire::Grant::Reader grant) = 0;

  // A gang is passed to onGranted only when all of it is here. This one lost a member first, and
  // has been given back, so it must be asked for again.
  virtual void onGangBroken() = 0;

  virtual void onInherited(wire::Container::Reader container) = 0;
  virtual void onEnded(wire::ContainerReport::Reader report) = 0;
  // A held container has a new size, or the latest `resize` of it has been met or refused.
  virtual void onResized(wire::Resized::Reader /*news*/) {}
  virtual void onOther(Received message) = 0;

  void receive(Address from, Received message) override;

  void hold(wire::Container::Reader container);
  void launch(wire::Grant::Reader grant, Command command);
  void release(const ContainerId& id);
  // It is repeated on each connection, until it is answered or replaced.
  void resize(const ContainerId& id, const Resources& size);
  void finish(bool succeeded, int exitCode, const std::string& diagnostics);
  void finish(Owned<wire::Outcome> outcome);

  // Dropped unless the master is registered.
  template <class Fill>
  void tell(const Fill& fill) {
    if (registered()) {
      manager_.send(fill);
    }
  }

  [[nodiscard]] bool registered() const { return registered_ && manager_.connected(); }
  [[nodiscard]] bool holds(const ContainerId& id) const { return held_.contains(id); }
  [[nodiscard]] bool finishing() const { return static_cast<bool>(finish_); }
  [[nodiscard]] const AppId& appId() const { return master_.app; }
  Uplink& manager() { return manager_; }

private:
  struct Gang {
    std::vector<Owned<wire::Grant>> arriving;  // Kept back until the last member is granted.
    std::vector<std::string> peers;            // For its members' environment, once it is whole.
    size_t held = 0;      // Members that have been granted, and have not ended.
    size_t toCome = 0;    // Members that have yet to be granted.
    bool broken = false;  // A member ended before the gang was whole.
  };

  struct WantedSize {
    Resources size;
    uint64_t ticket = 0;
    bool changed = false;  // `onResized` has been called since it was asked for.
  };

  void sendRegistration();
  void resume(uint32_t attempt);
  void sendResize(const ContainerId& id, const WantedSize& wanted);
  void receiveResized(wire::Resized::Reader news);
  void receiveGangMember(wire::Grant::Reader grant);
  void receiveEnd(wire::ContainerReport::Reader report);

  ContainerId master_;
  Uplink manager_;
  bool registered_ = false;
  bool skipsRegistration_ = false;
  absl::btree_map<ContainerId, Packed<wire::Container>> held_;
  std::set<ContainerId> released_;
  std::map<ContainerId, WantedSize> wantedSizes_;  // Among `held_`.
  uint64_t lastResizeTicket_ = 0;
  std::map<ContainerId, Gang> gangs_;  // By first member.
  Owned<wire::Outcome> finish_;
  PatchMaker patches_;
  uint64_t lastBlockId_ = 0;
  SentBlocks sentBlocks_;
};

}  // namespace heddle
