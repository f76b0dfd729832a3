#pragma once

#include <list>

#include "runtime/net/connection.hpp"

namespace heddle {

// Gives users their groups and admin rights as those are now, whenever their credentials were made,
// and closes a connection once its user's have changed. The client then connects again.
class Rights {
public:
  using Who = Owned<wire::Identity>;

  Rights(EventLoop& loop, const Owned<wire::Config>& config);

  // `proven` is what the kernel or a token said.
  [[nodiscard]] Who grant(const Who& proven) const;
  [[nodiscard]] kj::Own<Connection> watch(kj::Own<Connection> connection, const Who& proven,
                                          const Who& granted);

private:
  struct Watched {
    Connection* connection;
    Who proven;
    Who granted;
  };

  kj::Promise<void> keepReviewing();

  EventLoop& loop_;
  const Owned<wire::Config>& config_;
  std::list<Watched> watched_;
  Tasks tasks_;
};

}  // namespace heddle
