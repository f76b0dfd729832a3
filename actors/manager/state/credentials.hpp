#pragma once

#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// The credentials of users, nodes and those who may join. One works only while it is listed here.
class Credentials {
public:
  explicit Credentials(Cluster& cluster) : cluster_(cluster) {}

  // Containers, and users whom the kernel named, have no serial and need no listing.
  [[nodiscard]] bool stands(Who who) const;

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
  [[nodiscard]] bool isDue(Who who) const;
  // The holder's credential as it stands, made to last longer if that is due.
  Owned<wire::Credential> renew(Who who);

  void tick();

private:
  [[nodiscard]] Listing findNode(std::string_view name) const;
  Listing add(Who issuer, wire::Identity::Reader holder, std::string_view key, uint64_t fixedMs,
              const std::string& parent = {});
  void save(const Listing& listing);
  void remove(const Listing& listing);
  [[nodiscard]] uint64_t renewalTime(const Listing& listing) const;
  [[nodiscard]] Owned<wire::Credential> credentialFor(const Listing& listing) const;

  Cluster& cluster_;
};

}  // namespace heddle::manager
