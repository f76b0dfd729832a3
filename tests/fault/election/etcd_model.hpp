#pragma once

#include <map>

#include "actors/election/candidate.hpp"

namespace heddle::explorer {

// The leader's key and the leases, as a quorum of etcd keeps them.
class EtcdModel {
public:
  using Time = election::Time;
  static constexpr Time kLease{3000};
  static constexpr Time kSweepInterval{500};  // etcd looks for expired leases this often.

  [[nodiscard]] const election::Holder& holder() const { return holder_; }
  [[nodiscard]] Time expiryOfKey() const { return expiries_.at(holder_.lease); }

  int64_t grant(Time now) {
    expiries_[++lastLease_] = now + kLease;
    return lastLease_;
  }

  Time renew(int64_t lease, Time now) {
    const auto found = expiries_.find(lease);
    if (found == expiries_.end() || found->second <= now) {
      return {};
    }
    found->second = now + kLease;
    return kLease;
  }

  // These two are false if there is no such lease.
  bool claim(const election::Holder& candidate) {
    if (holder_.name.empty() && expiries_.contains(candidate.lease)) {
      holder_ = candidate;
    }
    return expiries_.contains(candidate.lease);
  }
  bool revoke(int64_t lease) {
    holder_ = holder_.lease == lease ? election::Holder() : holder_;
    return expiries_.erase(lease) > 0;
  }

  void sweep(Time now) {
    for (const auto& [lease, expiry] : std::map(expiries_)) {
      if (expiry <= now) {
        revoke(lease);
      }
    }
  }

  // A new leader of etcd's own starts every lease afresh.
  void changeLeader(Time electedAt) {
    for (auto& [lease, expiry] : expiries_) {
      expiry = electedAt + kLease;
    }
  }

private:
  election::Holder holder_;
  std::map<int64_t, Time> expiries_;
  int64_t lastLease_ = 0;
};

}  // namespace heddle::explorer
