#include "runtime/net/calls.hpp"

namespace heddle {

Message withCall(const Message& message, uint32_t call) {
  return message.with([&](Draft out) { out.setCall(call); });
}

Calls::Call Calls::begin(const Message& request) {
  const uint32_t call = last_ = std::max(1U, last_ + 1);
  auto answer = kj::newPromiseAndFulfiller<Message>();
  const Message numbered = withCall(request, call);
  waiting_->emplace(call, Waiting{numbered, std::move(answer.fulfiller)});
  return {numbered,
          answer.promise.attach(kj::defer([waiting = waiting_, call] { waiting->erase(call); }))};
}

void Calls::answer(const Message& reply) {
  if (auto entry = waiting_->extract(reply->getCall())) {
    entry.mapped().fulfiller->fulfill(Message(reply));
  }
}

void Calls::failAll(const kj::Exception& why) {
  for (auto& [call, waiting] : std::exchange(*waiting_, {})) {
    waiting.fulfiller->reject(kj::Exception(why));
  }
}

std::vector<Message> Calls::unanswered() const {
  std::vector<Message> requests;
  for (const auto& [call, waiting] : *waiting_) {
    requests.push_back(waiting.request);
  }
  return requests;
}

}  // namespace heddle
