#include "runtime/auth/gate.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "actors/codec/signing.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/accounts.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kHandshakeTime{10};
// Enough for a redirected user to arrive, at a leader whose clock may differ.
constexpr uint64_t kRedirectionMs = 300'000;

// KJ's stream belongs to this thread's loop, so only its socket is kept.
Fd socketOf(kj::Own<kj::AsyncIoStream> accepted) {
  return Fd(check(fcntl(accepted->getFd().orDefault(-1), F_DUPFD_CLOEXEC, 0), "keep its socket"));
}

// Those who may name another could read the cluster's keys anyway.
Account localAccount(uid_t peer, const std::string& actsFor) {
  if (actsFor.empty()) {
    return accountOf(peer);
  }
  const auto named = findAccount(actsFor);
  if (!named || (peer != 0 && peer != geteuid())) {
    throw Error("only root and the manager's account may act for another, which must exist");
  }
  return *named;
}

std::string remedyFor(wire::Identity::Reader who) {
  if (who.getUse() != wire::Identity::Use::PLAIN) {
    return who.getUse() == wire::Identity::Use::BEARER ? "get another from 'heddle token'"
                                                       : "get a new link from 'heddle ui'";
  }
  return who.getRole() == wire::Role::USER
             ? "ask an admin for a new one, and run 'heddle login'"
             : "give 'heddle node --join' a new token from 'heddle admin join-token'";
}

using Standing = ConnectionSlots::Standing;

// A user's containers count apart from their commands, so that neither crowds out the other.
std::string slotHolderOf(wire::Identity::Reader who) {
  switch (who.getRole()) {
    case wire::Role::USER: return str(who.getName());
    case wire::Role::MASTER:
    case wire::Role::WORKER: return "the containers of " + str(who.getName());
    default: return "joining nodes";
  }
}

Standing standingAtGate(wire::Identity::Reader who) {
  if (who.getRole() == wire::Role::NODE) {
    return Standing::kNeverEvicted;
  }
  const bool isMonitor = who.getReadOnly() && view(who.getName()) == kMonitorUser;
  return who.getAdmin() || isMonitor || who.getRole() == wire::Role::JOINER
             ? Standing::kNeverRefused
             : Standing::kOrdinary;
}

Error tooManyAtGate(const std::string& holder, int64_t capacity) {
  return {ErrorCode::kOverShare,
          "all {} of the manager's connections are in use, and nobody has many more than {}; end "
          "some that wait, or have an admin raise the manager's limit on open files",
          capacity, holder};
}

}  // namespace

struct Gate::Handshake {
  ConnectionSlots::Slot& slot;
  std::shared_ptr<Arrival> arrival;
  std::optional<uid_t> localUser;
  Owned<wire::Identity> who;  // Only its origin, until the peer has proved more.
  ConnectionKind kind = ConnectionKind::kControl;
  uint32_t formerTerm = 0;      // The peer is connected to that, and is looking for its successor.
  ConnectionControl control{};  // Once it is admitted.
};

Gate::Gate(EventLoop& loop, const Authority& authority, CredentialIssuer issuer,
           Owned<wire::Config> config, std::string host, AuditLog& audit,
           ConnectionSlots::Size connections)
    : loop_(loop),
      issuer_(std::move(issuer)),
      host_(std::move(host)),
      audit_(audit),
      config_(std::move(config)),
      tls_([this, &authority] {
        const uint64_t lifetimeMs = config_->getCredentialMs();
        return ServerTls::Keys{
            authority.issueServer(std::chrono::milliseconds(lifetimeMs), {kManagerHostName}),
            lifetimeMs / 2, issuer_.signingKey};
      }),
      slots_(connections) {}

void Gate::serveLocal(kj::Own<kj::ConnectionReceiver> listener) {
  tasks_.add(acceptAll(loop_, std::move(listener), [this](kj::AuthenticatedStream peer) {
    const auto credentials =
        dynamic_cast<kj::LocalPeerIdentity&>(*peer.peerIdentity).getCredentials();
    KJ_IF_MAYBE (uid, credentials.uid) {
      const auto arrival = std::make_shared<Arrival>(socketOf(std::move(peer.stream)));
      challenge(arrival, arrival->greet(loop_), *uid,
                fmt::format("{} process {}", host_, credentials.pid.orDefault(0)),
                slots_.open(fmt::format("user {}", *uid)));
    }
  }));
}

void Gate::serveTls(kj::Own<kj::ConnectionReceiver> listener, Greet greet) {
  tasks_.add(acceptAll(
      loop_, std::move(listener), [this, greet = std::move(greet)](kj::AuthenticatedStream peer) {
        const std::string origin = peer.peerIdentity->toString().cStr();
        const auto arrival =
            std::make_shared<Arrival>(socketOf(std::move(peer.stream)), tls_.context());
        challenge(arrival, greet(arrival), std::nullopt, origin,
                  slots_.open(std::string(hostOf(origin))));
      }));
}

void Gate::open(Admit admit) {
  admit_ = std::move(admit);
  opening_.fulfiller->fulfill();
}

void Gate::configure(wire::Config::Reader config) {
  config_ = Owned<wire::Config>(config);
  rights_.onReload();
}

void Gate::setCredentials(std::set<std::string> serials) {
  for (const std::string& former : std::exchange(serials_, std::move(serials))) {
    if (!serials_.contains(former)) {
      removeCredential(former);
    }
  }
}

void Gate::removeCredential(const std::string& serial) {
  serials_.erase(serial);
  const auto [first, last] = bySerial_.equal_range(serial);
  std::for_each(first, last, [](auto& entry) {
    entry.second->control([](Connection& open) { open.close("its credential has ended"); });
  });
}

void Gate::challenge(const std::shared_ptr<Arrival>& arrival, kj::Promise<void> greeted,
                     std::optional<uid_t> localUser, const std::string& origin,
                     kj::Own<ConnectionSlots::Slot> slot) {
  auto owned =
      kj::heap<Handshake>(*slot, arrival, localUser,
                          Owned<wire::Identity>::build([&](auto out) { out.setOrigin(origin); }));
  Handshake& handshake = *owned;
  auto visit =
      greeted.then([this, &handshake] { identify(*handshake.arrival->hello(), handshake); })
          .then([this, &handshake] { return onIdentified(handshake); },
                [this, &handshake](kj::Exception&& why) { return onUnidentified(handshake, why); });
  visit = slot->untilDropped(std::move(visit));
  tasks_.add(visit.attach(std::move(slot), std::move(owned)));
}

kj::Promise<void> Gate::onIdentified(Handshake& handshake) {
  if (admit_) {
    return prepareAndAdmit(handshake);
  }
  if (handshake.localUser) {
    return redirect(handshake);
  }
  return loop_.within(kHandshakeTime, opened_.addBranch())
      .then([this, &handshake] { return prepareAndAdmit(handshake); },
            [](kj::Exception&&) -> kj::Promise<void> { return kj::READY_NOW; });
}

kj::Promise<void> Gate::onUnidentified(Handshake& handshake, const kj::Exception& why) const {
  // A peer that tries several managers at once drops all but the first to answer.
  const bool left = why.getType() == kj::Exception::Type::DISCONNECTED;
  if (!handshake.arrival->canHear()) {
    log(left ? Level::kDebug : Level::kWarning, "gate",
        fmt::format("no TLS with {}: {}", view(handshake.who->getOrigin()), describe(why)));
    return kj::READY_NOW;
  }
  return left ? kj::READY_NOW : refuse(handshake, errorIn(why));
}

void Gate::identify(Received hello, Handshake& handshake) {
  if (!hello.isHello()) {
    throw Error("a connection must begin with hello");
  }
  if (const uint32_t version = hello.getHello().getVersion(); version != wire::PROTOCOL_VERSION) {
    throw Error("the peer speaks protocol {} and the manager speaks {}; upgrade the older one",
                version, wire::PROTOCOL_VERSION);
  }
  handshake.formerTerm = hello.getCall();
  handshake.kind =
      hello.getHello().getBulk()
          ? ConnectionKind::kBulk
          : (hello.getHello().getAgent() ? ConnectionKind::kAgent : ConnectionKind::kControl);
  const auto token = hello.getHello().getToken();
  Owned<wire::Identity> who(token.getIdentity());
  if (handshake.localUser && !hello.getHello().hasToken()) {
    const Account account = localAccount(*handshake.localUser, str(hello.getHello().getActsFor()));
    who = identity(wire::Role::USER, account.name).with([&](auto out) {
      out.setAdmin(account.uid == 0 || account.uid == geteuid());
    });
  } else if (!verifyToken(issuer_.signingKey, token)) {
    throw Error("the token is missing, or is not this cluster's");
  }
  const bool vouched = handshake.localUser == geteuid() && hello.getHello().hasOnBehalfOf();
  handshake.who = who.with([&](auto out) {
    out.setOrigin(vouched ? hello.getHello().getOnBehalfOf() : handshake.who->getOrigin());
  });
  if (who->getExpiresAt() != 0 && who->getExpiresAt() <= clock_.read().earliest) {
    throw Error("the credential has expired; {}", remedyFor(*who));
  }
  // A standby's token has the request already, with the place from which it really came.
  if (const auto user = view(hello.getHello().getProxyFor());
      !user.empty() && !who->hasProxyRequest()) {
    const std::string origin = str(handshake.who->getOrigin());
    std::optional<std::string> address;
    if (!handshake.localUser) {
      address = hostOf(origin);
    } else if (vouched && hello.getHello().hasToken()) {
      address = origin.substr(0, origin.find(' '));  // Of an HTTP client.
    }
    handshake.who = withProxyRequest(handshake.who, user, address);
  }
}

kj::Promise<void> Gate::prepareAndAdmit(Handshake& handshake) {
  if (term != 0 && handshake.formerTerm == term) {
    return loop_.after(kHandshakeTime);  // This manager has a second address.
  }
  auto ready = confirmTerm();
  if (handshake.who->hasProxyRequest()) {
    ready = ready.then([this, &handshake] { return rights_.prepareForProxy(handshake.who); });
  }
  return ready.then([this, &handshake] { return admit(handshake); });
}

kj::Promise<void> Gate::admit(Handshake& handshake) {
  const auto who = rights_.grant(handshake.who);
  if (const std::string serial = str(who->getSerial());
      !serial.empty() && !serials_.contains(serial)) {
    // One that was issued while the clock was ahead expires before the date in its token.
    return refuse(handshake,
                  Error(ErrorCode::kRevoked, "the credential has been revoked, or has expired; {}",
                        remedyFor(*who)));
  }
  if (const auto problem = rights_.refusalOfProxy(handshake.who, who)) {
    return refuse(handshake, *problem);
  }
  if (const auto problem = claimSlot(handshake, *who)) {
    return refuse(handshake, *problem);
  }
  return serve(handshake, who);
}

kj::Promise<void> Gate::serve(Handshake& handshake, const Owned<wire::Identity>& who) {
  const Message welcome = Message::build([&](Draft out) {
    out.setCall(term);
    if (who->hasRealUser()) {
      out.setProxyAccepted();
    } else {
      out.setDone();
    }
  });
  auto [control, ended] = admit_({std::move(handshake.arrival), welcome, who, handshake.kind,
                                  handshake.localUser.has_value()});
  handshake.control = std::move(control);
  // A login link ends by being used, and must still hear the answer.
  if (who->getSerial().size() > 0 &&
      (handshake.kind == ConnectionKind::kBulk || who->getUse() != wire::Identity::Use::LINK)) {
    const auto entry = bySerial_.emplace(str(who->getSerial()), &handshake);
    ended = ended.attach(kj::defer([this, entry] { bySerial_.erase(entry); }));
  }
  return rights_.watch(std::move(ended), handshake.control, handshake.who, who);
}

std::optional<Error> Gate::claimSlot(Handshake& handshake, wire::Identity::Reader who) {
  ConnectionSlots::Slot& slot = handshake.slot;
  const std::string holder = slotHolderOf(who);
  if (!slot.claim(holder, standingAtGate(who))) {
    return tooManyAtGate(holder, slots_.capacity());
  }
  slot.onEvicted = [this, holder, &handshake] {
    const Error problem = tooManyAtGate(holder, slots_.capacity());
    audit_.recordRefusal(*handshake.who, "connect", problem.what());
    handshake.control([answer = refusal(0, problem)](Connection& open) {
      open.send(answer);
      open.close("another needed its place");
    });
  };
  return std::nullopt;
}

kj::Promise<void> Gate::redirect(Handshake& handshake) {
  const auto vouchedFor = handshake.who.with([&](auto out) {
    if (out.getExpiresAt() == 0) {
      out.setExpiresAt(clock_.read().latest + kRedirectionMs);
      out.setGroups(rights_.grant(handshake.who)->getGroups());
    } else if (out.hasProxyRequest()) {  // It must not vouch for the peer's host for long.
      out.setExpiresAt(std::min(out.getExpiresAt(), clock_.read().latest + kRedirectionMs));
    }
  });
  return sendAway(handshake, Message::build([&](Draft out) {
                    issuer_.write(*vouchedFor, out.initCredential());
                  }));
}

kj::Promise<void> Gate::refuse(Handshake& handshake, const Error& problem) const {
  log(audit_.recordRefusal(*handshake.who, "connect", problem.what()) ? Level::kWarning
                                                                      : Level::kDebug,
      "gate", fmt::format("refused {}: {}", view(handshake.who->getOrigin()), problem.what()));
  return sendAway(handshake, refusal(0, problem));
}

kj::Promise<void> Gate::sendAway(Handshake& handshake, const Message& answer) const {
  auto connection = handshake.arrival->open(loop_);
  connection->send(answer);
  auto left = connection->linger();
  return left.attach(std::move(connection));
}

}  // namespace heddle
