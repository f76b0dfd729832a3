#include "actors/manager/state/credentials.hpp"

#include "actors/codec/signing.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/shared_limit.hpp"

namespace heddle::manager {
namespace {

using wire::Role;
using Use = wire::Identity::Use;

constexpr uint64_t kLinkMs = 5ULL * 60 * 1000;
constexpr uint64_t kSessionMs = 7ULL * 24 * 3600 * 1000;

std::string serialOf(const Listing& listing) {
  return str(listing->getHolder().getSerial());
}

std::string describeHolder(const Listing& listing) {
  const auto holder = listing->getHolder();
  if (holder.getUse() != Use::PLAIN) {
    return fmt::format("{}{} token of {}", holder.getReadOnly() ? "read-only " : "",
                       nameOf(holder.getUse()), view(holder.getName()));
  }
  return holder.getRole() == Role::JOINER
             ? "join token"
             : fmt::format("{} {}", holder.getAdmin() ? "admin" : nameOf(holder.getRole()),
                           view(holder.getName()));
}

// By its own serial, its parent's, or its user.
bool isNamedBy(wire::Revoke::Reader request, const Listing& listing) {
  const auto holder = listing->getHolder();
  if (request.isSerial()) {
    return holder.getSerial() == request.getSerial() ||
           (listing->getParent().size() > 0 && listing->getParent() == request.getSerial());
  }
  return request.isUser() && holder.getRole() == Role::USER &&
         holder.getName() == request.getUser();
}

void requireNodeName(std::string_view name) {
  if (!isPlainName(name)) {
    throw Error("'{}' cannot name a node; use letters, digits, '-', '_' and '.'", name);
  }
}

}  // namespace

void Credentials::load(wire::CredentialListing::Reader stored) {
  index(Listing(stored));
}

void Credentials::index(const Listing& listing) {
  const auto holder = listing->getHolder();
  unindex(view(holder.getSerial()));
  listings_.emplace(serialOf(listing), listing);
  if (holder.getRole() == Role::NODE) {
    ofNodes_.emplace(str(holder.getName()), listing);
    nodeExpiries_.emplace(holder.getExpiresAt(), str(holder.getName()));
  } else {
    ofOthers_.emplace(serialOf(listing), listing);
  }
}

void Credentials::unindex(std::string_view serial) {
  const auto found = listings_.find(serial);
  if (found == listings_.end()) {
    return;
  }
  if (const auto holder = found->second->getHolder(); holder.getRole() == Role::NODE) {
    ofNodes_.erase(str(holder.getName()));
    nodeExpiries_.erase({holder.getExpiresAt(), str(holder.getName())});
  }
  ofOthers_.erase(found->first);
  listings_.erase(found);
}

bool Credentials::isValid(Who who) const {
  if (!who.hasSerial()) {
    return true;
  }
  const auto found = listings_.find(view(who.getSerial()));
  return found != listings_.end() &&
         found->second->getHolder().getExpiresAt() > clock_.bounds().earliest;
}

Owned<wire::Credential> Credentials::issue(Who admin, wire::IssueCredential::Reader request) {
  const auto wanted = request.getHolder();
  const bool forUser = wanted.getRole() == Role::USER;
  std::string plain = str(wanted.getName());
  std::erase(plain, '@');  // As directory services name people.
  if (forUser ? !isPlainName(plain) : wanted.getRole() != Role::JOINER) {
    throw Error("'{}' cannot name a user; give the name of their account on the nodes",
                view(wanted.getName()));
  }
  if (sizeInBytes(wanted) > 2 * limits::kKib) {
    throw Error("that is too many groups for one credential; name those that matter with --group");
  }
  const auto holder = identity(wanted.getRole(), str(wanted.getName())).with([&](auto out) {
    out.setRemote(true);
    out.setAdmin(forUser && wanted.getAdmin());
    out.setGroups(wanted.getGroups());
  });
  return credentialFor(add(admin, *holder, view(request.getKey()),
                           std::min(request.getLifetimeMs(), limits::kTimeLimitMs)));
}

// A token that could make credentials would, if it were stolen, outlive its expiry.
void Credentials::requirePlain(Who who) {
  if (who.getUse() != Use::PLAIN) {
    throw Error(ErrorCode::kForbidden, "a token cannot make credentials; use the heddle command");
  }
}

Owned<wire::Credential> Credentials::issueToken(Who who, wire::IssueToken::Reader request) {
  const bool logsIn = who.getUse() == Use::LINK;
  if (!logsIn) {
    requirePlain(who);
  }
  const Use use = logsIn ? Use::SESSION : (request.getUse() == Use::LINK ? Use::LINK : Use::BEARER);
  if (tokensOf(who).size() >= limits::kTokensPerUser + (logsIn ? 1 : 0)) {
    throw Error("{} has {} tokens; use one again, or end some with 'heddle token --revoke'",
                view(who.getName()), limits::kTokensPerUser);
  }
  const auto holder = identity(Role::USER, str(who.getName())).with([&](auto out) {
    out.setUse(use);
    // Only groups that an admin fixed are handed on. The gate looks up the others afresh.
    if (who.getRemote() && who.hasSerial()) {
      out.setGroups(listings_.at(str(who.getSerial()))->getHolder().getGroups());
    }
    out.setRemote(who.getRemote());
    out.setReadOnly(who.getReadOnly() || request.getReadOnly());
    out.setAdmin(who.getAdmin() && !who.getAdminByName());
  });
  std::string parent = str(who.getSerial());
  if (logsIn) {
    const Listing link = listings_.at(parent);
    parent = str(link->getParent());
    remove(link);
  }
  const uint64_t fixedMs =
      use == Use::BEARER ? std::clamp<uint64_t>(request.getLifetimeMs(), 1, limits::kTimeLimitMs)
                         : (logsIn ? kSessionMs : kLinkMs);
  // The key is marked, so that it cannot name a credential of another kind.
  const std::string key =
      fmt::format("\n{} {} {}", nameOf(use), view(who.getSerial()), view(request.getKey()));
  return credentialFor(add(who, *holder, key, fixedMs, parent));
}

std::vector<Listing> Credentials::tokensOf(Who who, const std::string& after) const {
  std::vector<Listing> own;
  for (auto row = ofOthers_.upper_bound(after); row != ofOthers_.end(); ++row) {
    if (const auto holder = row->second->getHolder();
        holder.getUse() != Use::PLAIN && holder.getName() == who.getName()) {
      own.push_back(row->second);
    }
  }
  return own;
}

bool Credentials::mayEndOwn(Who who, wire::Revoke::Reader request) const {
  const auto found = listings_.find(request.isSerial() ? str(request.getSerial()) : "");
  if (found == listings_.end()) {
    return false;
  }
  const auto holder = found->second->getHolder();
  // A console's cookie alone, which another site can send, must not even log it out.
  return holder.getUse() != Use::PLAIN && holder.getName() == who.getName() &&
         (!who.getReadOnly() || (holder.getReadOnly() && holder.getSerial() == who.getSerial()));
}

Owned<wire::Credential> Credentials::join(Who joiner, wire::JoinNode::Reader request) {
  const std::string name = str(request.getName());
  requireNodeName(name);
  const Listing earlier = findNode(name);
  if (earlier && view(earlier->getRequest()) !=
                     deriveSerial(issuer_.signingKey, name, view(request.getKey()))) {
    throw Error(
        "a node named '{0}' has already joined; choose another --name, or have an admin run "
        "'heddle admin revoke --node {0}'",
        name);
  }
  return renew(add(joiner, *identity(Role::NODE, name), view(request.getKey()), 0)->getHolder());
}

Owned<wire::Credential> Credentials::enrol(Who admin, const std::string& node) {
  requireNodeName(node);
  const Listing earlier = findNode(node);
  if (!earlier) {
    return credentialFor(add(admin, *identity(Role::NODE, node), std::to_string(clock_.now()), 0));
  }
  if (earlier->getJoined()) {
    throw Error(
        "another machine has joined as '{0}'; to use that name here, run 'heddle admin revoke "
        "--node {0}'",
        node);
  }
  outbox_.audit(admin, "enrol", serialOf(earlier), describeHolder(earlier) + ", again");
  return renew(earlier->getHolder());
}

std::vector<Listing> Credentials::revoke(Who admin, wire::Revoke::Reader request) {
  std::vector<Listing> found;
  if (request.isNode()) {
    if (const Listing ofNode = findNode(view(request.getNode()))) {
      found.push_back(ofNode);
    }
  } else {
    for (const auto& [serial, listing] : listings_) {
      if (isNamedBy(request, listing)) {
        found.push_back(listing);
      }
    }
  }
  if (found.empty()) {
    throw Error(
        "there is no such credential; see 'heddle token --list', or 'heddle admin credentials', "
        "whose names need --user or --node");
  }
  for (const Listing& listing : found) {
    remove(listing);
    outbox_.audit(admin, "revoke", serialOf(listing), describeHolder(listing));
  }
  return found;
}

bool Credentials::isDue(Who who) const {
  const auto found = listings_.find(view(who.getSerial()));
  if (found == listings_.end() || !found->second->getRenews()) {
    return false;
  }
  // One that was renewed while the clock was ahead is renewed again, which brings it back.
  const uint64_t expiry = found->second->getHolder().getExpiresAt();
  const uint64_t renewedAt = expiry - std::min(expiry, lifetimeMs());
  const auto time = clock_.bounds();
  return time.latest >= renewalTime(found->second) || time.isPostdated(renewedAt);
}

Owned<wire::Credential> Credentials::renew(Who who) {
  const std::string serial = str(who.getSerial());
  if (isDue(who) && journal_.writeError().empty()) {
    save(listings_.at(serial).with(
        [&](auto out) { out.getHolder().setExpiresAt(clock_.bounds().latest + lifetimeMs()); }));
  }
  return credentialFor(listings_.at(serial));
}

void Credentials::tick() {
  const auto time = clock_.bounds();
  std::vector<Listing> expired;
  std::vector<Listing> postdated;
  for (auto next = nodeExpiries_.begin();
       next != nodeExpiries_.end() && next->first <= time.certain; ++next) {
    expired.push_back(findNode(next->second));
  }
  for (const auto& [serial, listing] : ofOthers_) {
    const bool orphaned =
        listing->getParent().size() > 0 && !listings_.contains(str(listing->getParent()));
    if (orphaned || listing->getHolder().getExpiresAt() <= time.certain) {
      expired.push_back(listing);
    } else if (!listing->getRenews() && time.isPostdated(listing->getIssuedAt())) {
      postdated.push_back(listing);
    }
  }
  // One that was issued while the clock was ahead keeps its lifetime, counted from now.
  for (const Listing& listing : postdated) {
    save(listing.with([&](auto out) {
      out.getHolder().setExpiresAt(out.getHolder().getExpiresAt() - out.getIssuedAt() +
                                   time.latest);
      out.setIssuedAt(time.latest);
    }));
  }
  for (const Listing& listing : expired) {
    remove(listing);
    outbox_.audit(*identity(Role::MANAGER), "expire", serialOf(listing), describeHolder(listing));
  }
}

Listing Credentials::findNode(std::string_view name) const {
  const auto found = ofNodes_.find(name);
  return found == ofNodes_.end() ? Listing() : found->second;
}

Listing Credentials::findRepeated(wire::Identity::Reader holder, std::string_view request) const {
  if (holder.getRole() == Role::NODE) {
    const Listing ofNode = findNode(view(holder.getName()));
    return view(ofNode->getRequest()) == request ? ofNode : Listing();
  }
  for (const auto& [serial, listing] : ofOthers_) {
    if (view(listing->getRequest()) == request &&
        listing->getHolder().getRole() == holder.getRole()) {
      return listing;
    }
  }
  return {};
}

// Users make their own tokens, so those leave room for nodes and for what admins make.
void Credentials::requireRoom(Who maker, wire::Identity::Reader holder) const {
  if (listings_.size() >= limits::kCredentials) {
    throw Error("the cluster has {} credentials; revoke some", limits::kCredentials);
  }
  if (holder.getUse() == Use::PLAIN || maker.getAdmin()) {
    return;
  }
  constexpr int64_t kOpenToTokens = limits::kCredentials - (limits::kCredentials / 10);
  if (const int64_t held = std::ssize(tokensOf(holder));
      !leavesEnough(held, 1, std::ssize(listings_), kOpenToTokens)) {
    throw Error(ErrorCode::kOverShare,
                "the cluster is short of places for credentials, and {} has {}; use one again, or "
                "end some with 'heddle token --revoke'",
                view(holder.getName()), counted(held, "token"));
  }
}

Listing Credentials::add(Who maker, wire::Identity::Reader holder, std::string_view key,
                         uint64_t fixedMs, const std::string& parent) {
  const std::string request = deriveSerial(issuer_.signingKey, view(holder.getName()), key);
  if (Listing earlier = findRepeated(holder, request)) {
    return earlier;
  }
  requireRoom(maker, holder);
  const uint64_t now = clock_.bounds().latest;
  // With the time in it, a request that is repeated after a revocation revives no old token.
  const std::string serial = deriveSerial(issuer_.signingKey, request,
                                          fmt::format("{} {}", now, nameOf(holder.getRole())));
  Listing listing = Listing::build([&](wire::CredentialListing::Builder out) {
    out.setHolder(holder);
    out.getHolder().setSerial(serial);
    out.getHolder().setExpiresAt(now + (fixedMs > 0 ? fixedMs : lifetimeMs()));
    out.setRenews(fixedMs == 0 && holder.getRole() != Role::JOINER);
    out.setIssuedAt(now);
    out.setRequest(request);
    out.setParent(parent);
    out.setJoined(maker.getRole() == Role::JOINER);
    out.setIssuedBy(maker.getRole() == Role::JOINER ? "join token " + str(maker.getSerial())
                                                    : str(maker.getName()));
  });
  save(listing);
  outbox_.audit(maker, holder.getRole() == Role::NODE ? "enrol" : "issue", serial,
                describeHolder(listing));
  return listing;
}

void Credentials::save(const Listing& listing) {
  const std::string serial = serialOf(listing);
  index(listing);
  journal_.put(keys::credential(serial), [&](auto out) { out.setCredential(*listing); });
  outbox_.send(Address::kProcesses, [&](Draft out) { out.setCredentialAdded(serial); });
}

void Credentials::remove(const Listing& listing) {
  const std::string serial = serialOf(listing);
  unindex(serial);
  journal_.erase(keys::credential(serial));
  outbox_.send(Address::kProcesses, [&](Draft out) { out.setCredentialRemoved(serial); });
}

uint64_t Credentials::renewalTime(const Listing& listing) const {
  const uint64_t expiry = listing->getHolder().getExpiresAt();
  return expiry - std::min(expiry, lifetimeMs() / 2);
}

Owned<wire::Credential> Credentials::credentialFor(const Listing& listing) const {
  return Owned<wire::Credential>::build([&](auto out) {
    issuer_.write(listing->getHolder(), out);
    constexpr uint64_t kDayMs = 86'400'000;  // Daily too, so that a user learns of new managers.
    out.setRenewAt(listing->getRenews() && listing->getHolder().getRole() == Role::USER
                       ? std::min(renewalTime(listing), clock_.bounds().earliest + kDayMs)
                       : 0);
  });
}

}  // namespace heddle::manager
