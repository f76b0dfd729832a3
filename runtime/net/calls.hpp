#pragma once

#include <map>
#include <vector>

#include "runtime/net/connection.hpp"

namespace heddle {

Message withCall(const Message& message, uint32_t call);

// Requests that await their answers. Dropping a promise forgets its request.
class Calls {
public:
  struct Call {
    Message request;  // Numbered.
    kj::Promise<Message> answer;
  };

  Call begin(const Message& request);
  void answer(const Message& reply);
  void failAll(const kj::Exception& why);
  [[nodiscard]] std::vector<Message> unanswered() const;

private:
  struct Waiting {
    Message request;
    kj::Own<kj::PromiseFulfiller<Message>> fulfiller;
  };

  uint32_t last_ = 0;
  // Shared with the promises, which may outlive this.
  std::shared_ptr<std::map<uint32_t, Waiting>> waiting_ =
      std::make_shared<std::map<uint32_t, Waiting>>();
};

}  // namespace heddle
