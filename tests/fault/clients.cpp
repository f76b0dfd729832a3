#include "tests/fault/clients.hpp"

#include "runtime/sim/client_actor.hpp"

namespace heddle::explorer {
namespace {

bool blamesTheStore(Received answer) {
  const auto reason = answer.isRefused() ? view(answer.getRefused()) : "";
  return reason.find("simulated disk") != reason.npos || reason.find("taken over") != reason.npos;
}

}  // namespace

User User::named(const std::string& name) {
  std::vector<std::string> groups;
  if (name == "alice" || name == "bob") {
    groups.emplace_back("dev");
  }
  if (name == "bob") {
    groups.emplace_back("ops");
  }
  return {name, heddle::identity(wire::Role::USER, name).with([&](wire::Identity::Builder out) {
            out.setAdmin(name == "root");
            out.setReadOnly(name == "viewer");
            copyInto(out.initGroups(groups.size()), groups);
          })};
}

void Clients::ask(const User& user, const std::function<void(Draft)>& request, OnAnswer onAnswer) {
  auto& process = processes_[user.process];
  if (!process) {
    process = cluster_.connect(user.process, user.identity, [](Context& context) {
      return std::make_unique<sim::ClientActor>(context);
    });
    process->onLocalMessage = [this](const Message& answer) {
      cluster_.timeline().after({}, [this, answer] { this->onAnswer(*answer); });
    };
  }
  calls_[++lastCall_] = {user.process, std::move(onAnswer)};
  process->post(Address::kProcesses, Message::build([&](Draft out) {
                  out.setCall(lastCall_);
                  request(out);
                }));
}

void Clients::onReceived(uint32_t call, std::vector<OnAnswer> tests) {
  if (const auto found = calls_.find(call); found != calls_.end()) {
    const bool again = std::exchange(found->second.received, true);
    found->second.tests = again ? std::vector<OnAnswer>() : std::move(tests);
  }
}

void Clients::dropTests() {
  for (auto& [number, call] : calls_) {
    call.tests.clear();
  }
}

void Clients::onAnswer(Received answer) {
  const auto entry = calls_.extract(answer.getCall());
  if (!entry) {
    return;
  }
  if (!blamesTheStore(answer)) {
    for (const OnAnswer& test : entry.mapped().tests) {
      test(answer);
    }
  }
  if (entry.mapped().onAnswer) {
    entry.mapped().onAnswer(answer);
  }
}

void Clients::disconnect(const std::string& process) {
  cluster_.kill(process);
  std::erase_if(calls_, [&](const auto& call) { return call.second.process == process; });
  processes_.erase(process);
}

void Clients::disconnectAll() {
  while (!processes_.empty()) {
    disconnect(std::string(processes_.begin()->first));
  }
}

size_t Clients::unanswered(const User& user) const {
  return std::ranges::count_if(
      calls_, [&](const auto& call) { return call.second.process == user.process; });
}

}  // namespace heddle::explorer
