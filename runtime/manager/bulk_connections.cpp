#include "runtime/manager/bulk_connections.hpp"

namespace heddle {
namespace {

constexpr size_t kNodesThatKeepLines = 256;
constexpr std::chrono::seconds kNodeAnswerTime{15};

}  // namespace

void BulkConnections::Node::summon() {
  if (!std::exchange(summoned, true)) {
    control->send(Message::build([](Draft out) { out.setServeLogs(); }));
  }
}

void BulkConnections::Node::dropLine(const std::string& why) {
  summoned = false;
  if (line != nullptr) {
    std::exchange(line, nullptr)->close(why);
  }
}

BulkConnections::Node& BulkConnections::named(const std::string& name) {
  const auto [entry, isNew] = nodes_.try_emplace(name);
  entry->second.keepsLine |= isNew && nodes_.size() <= kNodesThatKeepLines;
  return entry->second;
}

kj::Own<Connection> BulkConnections::track(const std::string& name, kj::Own<Connection> control) {
  Node& node = named(name);
  node.control = control.get();
  node.dropLine("the node connected again");  // Its machine may have restarted without a word.
  if (node.keepsLine || !node.calls.unanswered().empty()) {
    node.summon();
  }
  return control.attach(kj::defer([&node, ours = node.control] {
    if (node.control == ours) {
      node.control = nullptr;
      if (node.line == nullptr) {
        node.calls.failAll(unreachable("the node has gone"));
      }
    }
  }));
}

void BulkConnections::hear(const std::string& name, Connection& line, const Message& message) {
  Node& node = named(name);
  if (node.line != &line) {
    if (message->isServeLogs()) {
      node.dropLine("the node connected again");
      node.line = &line;
      for (const Message& request : node.calls.unanswered()) {
        line.send(request);
      }
    }
  } else if (!message->isHeartbeat()) {
    node.calls.answer(message);
  } else if (!node.keepsLine && !std::exchange(node.askedSinceBeat, false) &&
             node.calls.unanswered().empty()) {
    node.dropLine("it is not in use");
  }
}

void BulkConnections::closed(const std::string& name, const Connection& line) {
  if (Node& node = named(name); node.line == &line) {
    node.line = nullptr;
    node.calls.failAll(unreachable("the node has gone"));
  }
}

kj::Promise<Message> BulkConnections::ask(const std::string& name, const Message& request) {
  const auto found = nodes_.find(name);
  if (found == nodes_.end() ||
      (found->second.line == nullptr && found->second.control == nullptr)) {
    return unreachable("the node is away");
  }
  Node& node = found->second;
  node.askedSinceBeat = true;
  auto call = node.calls.begin(request);
  node.line != nullptr ? node.line->send(call.request) : node.summon();
  return call.answer.exclusiveJoin(
      loop_.after(kNodeAnswerTime).then([&node]() -> kj::Promise<Message> {
        node.dropLine("the node is silent");
        return unreachable("the node is silent");
      }));
}

}  // namespace heddle
