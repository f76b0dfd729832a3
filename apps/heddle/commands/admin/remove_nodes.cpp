// `heddle admin remove`.

#include <map>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/node_removal.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "runtime/client/connection/calendar.hpp"
#include "runtime/client/connection/wire_client.hpp"

namespace heddle::cli {
namespace {

struct RemoveOptions {
  std::vector<std::string> nodes;
  bool force = false;
};

// So that a slip in one name, or one node that is still in service, removes none.
void requireAllRemovable(WireClient& client, const RemoveOptions& options) {
  const auto nodes = client.nodes();
  std::map<std::string_view, wire::NodeState> states;
  for (const auto& node : nodes) {
    states.emplace(view(node->getSpec().getName()), node->getState());
  }
  for (const std::string& name : options.nodes) {
    const auto found = states.find(name);
    if (found == states.end()) {
      // The nearest name is likely to be that of a node which should stay, so none is suggested.
      throw Error("there is no node named '{}', or it was removed already; see 'heddle nodes'",
                  name);
    }
    if (!options.force) {
      requireRemovable(name, found->second);
    }
  }
}

void tellOfChangedEntries(Terminal& terminal, const std::vector<Booking>& before,
                          const std::vector<Booking>& after, const std::set<std::string>& removed) {
  std::set<uint32_t> left;
  for (const Booking& entry : after) {
    left.insert(entry->getNumber());
  }
  for (const Booking& entry : before) {
    std::vector<std::string> taken = nodesOf(*entry);
    std::erase_if(taken, [&](const std::string& name) { return !removed.contains(name); });
    if (!taken.empty()) {
      terminal.notice(fmt::format("{} {} without {}", describeEntry(*entry),
                                  left.contains(entry->getNumber()) ? "goes on" : "has ended",
                                  fmt::join(taken, ", ")));
    }
  }
}

int removeNodes(Terminal& terminal, const RemoveOptions& options) {
  WireClient client;
  // Anyone else is to hear from the manager that they may not, whatever the nodes' states.
  if (client.call([](Draft out) { out.setGetInfo(); })->getInfo().getCallerIsAdmin()) {
    requireAllRemovable(client, options);
  }
  const std::vector<Booking> entries = calendarOf(client);
  const std::set<std::string> names(options.nodes.begin(), options.nodes.end());
  for (const std::string& name : names) {
    client.call([&](Draft out) {
      out.initRemoveNode().setNode(name);
      out.getRemoveNode().setForce(options.force);
    });
    terminal.notice(fmt::format("{} was removed; to come back, it must join again", name));
  }
  tellOfChangedEntries(terminal, entries, calendarOf(client), names);
  return 0;
}

}  // namespace

void addRemoveNodes(Commands& commands, CLI::App& admin) {
  auto& options = commands.make<RemoveOptions>();
  auto& removing = commands.add(admin, "remove", "Forget nodes that have left for good",
                                "heddle admin remove node-2",
                                [&] { return removeNodes(commands.terminal(), options); });
  removing.add_option("NODE", options.nodes, "The nodes' names")->take_all()->required();
  removing.add_flag(
      "--force", options.force,
      "Even if they are not lost, stopped or drained; their tasks run again elsewhere");
}

}  // namespace heddle::cli
