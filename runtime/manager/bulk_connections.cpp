#include "runtime/manager/bulk_connections.hpp"

#include "actors/model/channel_steps.hpp"

namespace heddle {
namespace {

constexpr size_t kNodesThatKeepBulk = 256;
constexpr std::chrono::seconds kNodeAnswerTime{15};

}  // namespace

void BulkConnections::Node::send(const Message& request) {
  if (request->isChannelStep() && !takesChannels) {
    calls.answer(refusal(request->getCall(),
                         fmt::format("{} runs an older Heddle, which lets nobody into its "
                                     "containers; have an admin upgrade it",
                                     view(request->getChannelStep().getContainer().getNode()))));
  } else {
    bulk->send(request);
  }
}

void BulkConnections::Node::requestBulk() {
  if (!std::exchange(bulkRequested, true)) {
    control([](Connection& agent) {
      agent.send(Message::build([](Draft out) { out.setServeLogs(); }));
    });
  }
}

void BulkConnections::Node::dropBulk(const std::string& why) {
  bulkRequested = false;
  if (bulk != nullptr) {
    std::exchange(bulk, nullptr)->close(why);
  }
}

BulkConnections::Node& BulkConnections::named(const std::string& name) {
  const auto [entry, isNew] = nodes_.try_emplace(name);
  if (isNew && keepingBulk_ < kNodesThatKeepBulk) {
    entry->second.keepsBulk = true;
    ++keepingBulk_;
  }
  return entry->second;
}

void BulkConnections::forgetIfAway(const std::string& name) {
  if (const auto found = nodes_.find(name);
      found != nodes_.end() && found->second.control == nullptr && found->second.bulk == nullptr) {
    found->second.calls.failAll(unreachable("the node has gone"));
    keepingBulk_ -= found->second.keepsBulk ? 1 : 0;
    nodes_.erase(found);
  }
}

void BulkConnections::track(const std::string& name, uint64_t number, ConnectionControl control) {
  Node& node = named(name);
  node.control = std::move(control);
  node.controlNumber = number;
  node.dropBulk("the node connected again");  // Its machine may have restarted without a word.
  if (node.keepsBulk || !node.calls.unanswered().empty()) {
    node.requestBulk();
  }
}

void BulkConnections::untrack(const std::string& name, uint64_t number) {
  if (const auto found = nodes_.find(name);
      found != nodes_.end() && found->second.controlNumber == number) {
    found->second.control = nullptr;
    forgetIfAway(name);
  }
}

void BulkConnections::hear(const std::string& name, Connection& bulk, const Message& message) {
  Node& node = named(name);
  if (node.bulk != &bulk) {
    if (message->isServeLogs()) {
      node.dropBulk("the node connected again");
      node.bulk = &bulk;
      node.takesChannels = message->getCall() == kAgentTakesChannels;
      for (const Message& request : node.calls.unanswered()) {
        node.send(request);
      }
    }
  } else if (!message->isHeartbeat()) {
    node.calls.answer(message);
  } else if (!node.keepsBulk && !std::exchange(node.askedSinceBeat, false) &&
             node.calls.unanswered().empty()) {
    node.dropBulk("it is not in use");
  }
  forgetIfAway(name);
}

void BulkConnections::closed(const std::string& name, const Connection& bulk) {
  if (const auto found = nodes_.find(name); found != nodes_.end() && found->second.bulk == &bulk) {
    found->second.bulk = nullptr;
    found->second.calls.failAll(unreachable("the node has gone"));
    forgetIfAway(name);
  }
}

kj::Promise<Message> BulkConnections::ask(const std::string& name, const Message& request) {
  const auto found = nodes_.find(name);
  if (found == nodes_.end() ||
      (found->second.bulk == nullptr && found->second.control == nullptr)) {
    return unreachable("the node is away");
  }
  Node& node = found->second;
  node.askedSinceBeat = true;
  auto call = node.calls.begin(request);
  if (node.bulk != nullptr) {
    node.send(call.request);
  } else {
    node.requestBulk();
  }
  return call.answer.exclusiveJoin(
      loop_.after(kNodeAnswerTime).then([this, name]() -> kj::Promise<Message> {
        if (const auto silent = nodes_.find(name); silent != nodes_.end()) {
          silent->second.dropBulk("the node is silent");
          forgetIfAway(name);
        }
        return unreachable("the node is silent");
      }));
}

}  // namespace heddle
