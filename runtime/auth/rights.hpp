#pragma once

#include <list>
#include <optional>
#include <vector>

#include "runtime/auth/arrival.hpp"
#include "runtime/auth/proxy_rules.hpp"

namespace heddle {

// As whom the HTTP server asks for its own samples. It has no account, and may only read.
constexpr const char* kMonitorUser = "(monitor)";

// Gives users their groups and admin rights as those are now, whenever their credentials were made,
// and closes a connection once its user's rights have changed. The client then connects again.
class Rights {
public:
  using Who = Owned<wire::Identity>;

  Rights(EventLoop& loop, const Owned<wire::Config>& config) : loop_(loop), config_(config) {}

  // `proven` is what the kernel or a token said.
  [[nodiscard]] Who grant(const Who& proven) const;
  // For one who wants to act as another user. The first comes before the second is asked.
  kj::Promise<void> prepareForProxy(const Who& proven) {
    return proxies_.resolveHostsOf(view(proven->getName()));
  }
  [[nodiscard]] std::optional<Error> refusalOfProxy(const Who& proven, const Who& granted) const;
  // Watches the connection until `served` ends.
  kj::Promise<void> watch(kj::Promise<void> served, const ConnectionControl& connection,
                          const Who& proven, const Who& granted);

  // From now on, no request is served with rights that the former configuration gave.
  void onReload();

private:
  struct Watched {
    ConnectionControl connection;
    Who proven;
    Who granted;
  };

  [[nodiscard]] std::vector<ConnectionControl> findOutdated() const;
  // Groups change without notice, so they are looked up again for as long as any user is connected.
  kj::Promise<void> reviewAfter(std::chrono::milliseconds pause);

  EventLoop& loop_;
  const Owned<wire::Config>& config_;
  ProxyRules proxies_{loop_, config_};
  std::list<Watched> watched_;
  bool reviewing_ = false;
  Tasks tasks_;
};

}  // namespace heddle
