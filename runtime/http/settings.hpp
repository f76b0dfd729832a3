#pragma once

#include <memory>
#include <span>

#include "runtime/config/home.hpp"
#include "runtime/host/gauges.hpp"
#include "runtime/http/static_file.hpp"

namespace heddle::http {

// What the HTTP server knows of the manager in whose process it runs.
struct Settings {
  Home home;
  std::string url;
  std::string listening;  // The manager's own address, which tells whether it is the leader.
  std::string signingKey;
  std::shared_ptr<const MailboxGauges> gauges;
  std::span<const StaticFile> console;
};

}  // namespace heddle::http
