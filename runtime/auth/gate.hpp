#pragma once

#include <map>
#include <optional>
#include <set>

#include "actors/codec/credential_issuer.hpp"
#include "runtime/auth/audit.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/auth/rights.hpp"
#include "runtime/auth/server_tls.hpp"
#include "runtime/net/connection.hpp"
#include "runtime/net/connection_slots.hpp"
#include "runtime/net/trusted_wall_clock.hpp"

namespace heddle {

// The manager's only way in. A peer passes once the kernel, or a token over TLS, has named it.
// Until `open`, this manager is a standby: it sends local users to the leader, and keeps others
// waiting in case it takes over. It decides on one thread, while others shake hands and serve.
class Gate {
public:
  struct Entrant {
    std::shared_ptr<Arrival> arrival;
    Message welcome;  // It must be sent before all else.
    Owned<wire::Identity> who;
    ConnectionKind kind;
    bool isLocal;
  };

  struct Admitted {
    ConnectionControl control;
    kj::Promise<void> ended;
  };

  using Admit = std::function<Admitted(const Entrant&)>;
  // Runs Arrival::greet, on any thread.
  using Greet = std::function<kj::Promise<void>(const std::shared_ptr<Arrival>&)>;

  Gate(EventLoop& loop, const Authority& authority, CredentialIssuer issuer,
       Owned<wire::Config> config, std::string host, AuditLog& audit,
       ConnectionSlots::Size connections);

  void serveLocal(kj::Own<kj::ConnectionReceiver> listener);
  void serveTls(kj::Own<kj::ConnectionReceiver> listener, Greet greet);
  void open(Admit admit);

  void configure(wire::Config::Reader config);
  // The serials of the credentials that work. Removing one closes its connections.
  void setCredentials(std::set<std::string> serials);
  void addCredential(const std::string& serial) { serials_.insert(serial); }
  void removeCredential(const std::string& serial);

  // With several managers: this one's term, and a promise that is kept if it still leads after the
  // call. One that was deposed unawares must admit nobody, nor call newer credentials revoked.
  uint32_t term = 0;
  std::function<kj::Promise<void>()> confirmTerm = []() -> kj::Promise<void> {
    return kj::READY_NOW;
  };

private:
  struct Handshake;

  void challenge(const std::shared_ptr<Arrival>& arrival, kj::Promise<void> greeted,
                 std::optional<uid_t> localUser, const std::string& origin,
                 kj::Own<ConnectionSlots::Slot> slot);
  kj::Promise<void> onIdentified(Handshake& handshake);
  kj::Promise<void> onUnidentified(Handshake& handshake, const kj::Exception& why) const;
  void identify(Received hello, Handshake& handshake);
  kj::Promise<void> prepareAndAdmit(Handshake& handshake);
  kj::Promise<void> admit(Handshake& handshake);
  // Returns why not, if the peer gets no slot.
  std::optional<Error> claimSlot(Handshake& handshake, wire::Identity::Reader who);
  kj::Promise<void> serve(Handshake& handshake, const Owned<wire::Identity>& who);
  kj::Promise<void> redirect(Handshake& handshake);
  kj::Promise<void> refuse(Handshake& handshake, const Error& problem) const;
  kj::Promise<void> sendAway(Handshake& handshake, const Message& answer) const;

  EventLoop& loop_;
  CredentialIssuer issuer_;
  std::string host_;
  AuditLog& audit_;
  Owned<wire::Config> config_;
  Rights rights_{loop_, config_};
  TrustedWallClock clock_;
  Admit admit_;
  kj::PromiseFulfillerPair<void> opening_ = kj::newPromiseAndFulfiller<void>();
  kj::ForkedPromise<void> opened_ = opening_.promise.fork();
  ServerTls tls_;
  std::set<std::string> serials_;
  std::multimap<std::string, const Handshake*> bySerial_;
  ConnectionSlots slots_;
  Tasks tasks_;
};

}  // namespace heddle
