#pragma once

#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "actors/core/actor.hpp"
#include "actors/model/ids.hpp"

namespace heddle::manager {

// How the manager's parts speak to the outside. Whatever is not for the scheduler waits until all
// that was written before it has been stored.
class Outbox {
public:
  Outbox(Context& context, Exchange& exchange) : context_(context), exchange_(exchange) {}

  template <class Content>
  void send(Address to, Content&& content) {
    exchange_.send(to, std::forward<Content>(content));
  }
  void hangUp(Address peer) { exchange_.hangUp(peer); }
  Exchange& exchange() { return exchange_; }

  // Tells a master or a worker why it is over, and hangs up.
  void dismiss(Address peer, const char* why) {
    send(peer, [&](Draft out) { out.setDismissed(why); });
    hangUp(peer);
  }

  // Only for saying that a commit has failed, after which nothing else gets out.
  void sendAtOnce(Address to, Message message) { context_.transmit(to, std::move(message)); }

  Address spawn(std::string name, Owned<wire::Identity> who, ActorFactory create) {
    const Address child = context_.spawn(std::move(name), std::move(who), std::move(create));
    exchange_.open(child);  // So that it can be written to before its `opened` has come.
    return child;
  }

  // To the scheduler.
  void ask(const AppId& app, wire::Ask::Reader wanted) {
    send(Address::kScheduler, [&](Draft out) {
      app.write(out.initAppAsk().initApp());
      out.getAppAsk().setAsk(wanted);
    });
  }
  void avoid(const AppId& app, const std::vector<std::string>& places) {
    send(Address::kScheduler, [&](Draft out) {
      app.write(out.initAppAvoids().initApp());
      copyInto(out.getAppAvoids().initPlaces(places.size()), places);
    });
  }
  void clearAsks(const AppId& app) {
    send(Address::kScheduler, [&](Draft out) { app.write(out.initClearAsks()); });
  }
  void free(const ContainerId& container) {
    send(Address::kScheduler, [&](Draft out) { container.write(out.initFree()); });
  }

  // To the audit log.
  void audit(wire::Identity::Reader who, const char* event, const std::string& subject,
             const std::string& detail = {}) {
    send(Address::kProcesses,
         [&](Draft out) { out.setAudit(*auditEvent(who, event, subject, detail)); });
  }

  template <class... Args>
  void log(Level level, fmt::format_string<Args...> format, Args&&... args) {
    context_.log(level, fmt::format(format, std::forward<Args>(args)...));
  }

private:
  Context& context_;
  Exchange& exchange_;
};

}  // namespace heddle::manager
