#pragma once

#include <functional>
#include <string>
#include <vector>

#include "actors/model/message.hpp"

namespace heddle {

// A user who submits, through the SDK or through the HTTP server.
struct Submitter {
  // Sends a request, waits for its answer, and throws Error for a refusal.
  using Call = std::function<Message(const Message&)>;
  // The same for several, which are all sent before any answer is awaited.
  using Calls = std::function<std::vector<Message>(const std::vector<Message>&)>;

  std::string user;
  Call control;
  Calls bulk;
  std::vector<std::string> variables{};  // NAME=value, for each that the user has.
  bool isLocal = false;                  // This process is the user's, and may read their files.

  template <class Fill>
  [[nodiscard]] Message ask(const Fill& fill) const {
    return control(Message::build(fill));
  }
};

}  // namespace heddle
