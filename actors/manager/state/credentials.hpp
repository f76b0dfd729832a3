#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/manager/state/configuration.hpp"
#include "actors/policy/routing.hpp"

namespace heddle::manager {

using Listing = Owned<wire::CredentialListing>;

// The credentials of users, nodes and those who may join. One works only while it is listed here.
class Credentials {
public:
  Credentials(Journal& journal, const Clock& clock, Outbox& outbox,
              const Configuration& configuration, const CredentialIssuer& issuer)
      : journal_(journal),
        clock_(clock),
        outbox_(outbox),
        configuration_(configuration),
        issuer_(issuer) {}

  void load(wire::CredentialListing::Reader stored);

  // By serial.
  [[nodiscard]] const std::map<std::string, Listing, std::less<>>& all() const { return listings_; }

  [[nodiscard]] bool hasNode(std::string_view name) const {
    return static_cast<bool>(findNode(name));
  }

  // Containers, and users whom the kernel named, have no serial and need no listing.
  [[nodiscard]] bool isValid(Who who) const;

  // These throw Error.
  static void requirePlain(Who who);
  Owned<wire::Credential> issueToken(Who who, wire::IssueToken::Reader request);
  Owned<wire::Credential> issue(Who admin, wire::IssueCredential::Reader request);
  Owned<wire::Credential> join(Who joiner, wire::JoinNode::Reader request);
  Owned<wire::Credential> enrol(Who admin, const std::string& node);
  std::vector<Listing> revoke(Who admin, wire::Revoke::Reader request);

  [[nodiscard]] std::vector<Listing> tokensOf(Who who, const std::string& after = {}) const;
  // Whether it names a token of the caller's, or if the caller may only read, this very one.
  [[nodiscard]] bool mayEndOwn(Who who, wire::Revoke::Reader request) const;
  // Whether the caller's credential should be renewed now.
  [[nodiscard]] bool isDue(Who who) const;
  // The holder's credential as it isValid, made to last longer if that is due.
  Owned<wire::Credential> renew(Who who);

  // Removes those that have expired, or whose parent has gone.
  void tick();

private:
  [[nodiscard]] Listing findNode(std::string_view name) const;
  [[nodiscard]] Listing findRepeated(wire::Identity::Reader holder, std::string_view request) const;
  void requireRoom(Who maker, wire::Identity::Reader holder) const;
  Listing add(Who maker, wire::Identity::Reader holder, std::string_view key, uint64_t fixedMs,
              const std::string& parent = {});
  // The only two ways to change the table. Both also tell the gate.
  void save(const Listing& listing);
  void remove(const Listing& listing);
  void index(const Listing& listing);
  void unindex(std::string_view serial);
  [[nodiscard]] uint64_t lifetimeMs() const { return configuration_.get().getCredentialMs(); }
  [[nodiscard]] uint64_t renewalTime(const Listing& listing) const;
  [[nodiscard]] Owned<wire::Credential> credentialFor(const Listing& listing) const;

  Journal& journal_;
  const Clock& clock_;
  Outbox& outbox_;
  const Configuration& configuration_;
  const CredentialIssuer& issuer_;
  std::map<std::string, Listing, std::less<>> listings_;
  // Most are nodes', which have no parent and always renew, so nothing need visit those.
  std::map<std::string, Listing, std::less<>> ofNodes_;      // By name.
  std::set<std::pair<uint64_t, std::string>> nodeExpiries_;  // With their names.
  std::map<std::string, Listing, std::less<>> ofOthers_;     // By serial.
};

}  // namespace heddle::manager
