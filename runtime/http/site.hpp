#pragma once

#include "runtime/http/history.hpp"
#include "runtime/http/request.hpp"
#include "runtime/http/settings.hpp"
#include "runtime/net/trusted_wall_clock.hpp"

namespace heddle::http {

// A request as it came off the wire.
struct Arrival {
  std::string method;
  std::string target;
  std::string origin;                          // The client's address.
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::function<std::string()> readBody;

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

// Finds out who asks and for what, and holds what requests share.
class Site {
public:
  // The latest answer to something that is watched.
  struct Watched {
    std::shared_ptr<const std::string> event;
    kj::TimePoint staleAt = kj::origin<kj::TimePoint>();
  };

  Site(EventLoop& eventLoop, Settings siteSettings);

  // On the request's own fiber. `send` is called once.
  void serve(const Arrival& arrival, kj::WaitScope& scope,
             const std::function<void(const Reply&)>& send);

  // Throws an Error that it is not found, or a Refusal of the method.
  const Route& routeFor(std::string_view method, Target& target) const;
  // What `handle` returns, or else what it throws, in the form that this path's clients expect.
  Reply attempt(std::string_view path, const std::function<Reply()>& handle) const;

  EventLoop& loop;
  const Settings settings;
  History history;
  std::map<std::string, Watched> watched;

private:
  [[nodiscard]] const ForeignApi* foreignApiAt(std::string_view path) const;
  bool isConsolePath(Target& target) const;
  Reply errorReply(std::string_view path, unsigned status, const char* reason) const;
  [[nodiscard]] Reply consoleFile(const Target& target) const;
  [[nodiscard]] Credential monitor() const;
  kj::Promise<void> keepHouse();

  std::vector<Route> routes_;
  TrustedWallClock clock_;
  IdleConnections idle_;
  Tasks tasks_;
};

}  // namespace heddle::http
