#pragma once

#include <chrono>
#include <string>

namespace heddle::manager {

struct Timeouts {
  std::chrono::seconds node{60};    // Silence before a node is lost.
  std::chrono::seconds master{60};  // Silence before an attempt fails.
  std::chrono::seconds grant{60};   // Before a grant that is not launched is revoked.
  std::chrono::seconds stop{5};     // Between SIGTERM and SIGKILL, and for a master to wind up.
};

// Finished applications are dropped, oldest first, once any of these is passed.
struct Retention {
  std::chrono::seconds age = std::chrono::days(7);
  uint64_t applications = 10'000;
  uint64_t containers = 5'000'000;
};

struct Settings {
  Timeouts timeouts;
  Retention retention;
  std::string signingKey;
  std::string address;    // Where nodes and containers reach the manager.
  std::string authority;  // The CA certificate that they check it against.
};

}  // namespace heddle::manager
