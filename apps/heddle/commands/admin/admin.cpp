// `heddle admin`, but for its commands about credentials.

#include <algorithm>
#include <set>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/commands/admin/calendar.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/commands/manager_program.hpp"
#include "runtime/config/units.hpp"

namespace heddle::cli {
namespace {

struct DrainOptions {
  std::vector<std::string> nodes;
  std::chrono::milliseconds deadline{0};
  std::string reason;
  bool wait = false;
  EntryRequest planned{.isDrain = true};
  const CLI::Option* at = nullptr;
};

int release(Terminal& terminal, const AppId& app) {
  WireClient client;
  if (const auto state = client.status(app)->getState(); state != wire::AppState::HELD) {
    throw Error("application {} is {}, not held", app.number, nameOf(state));
  }
  client.call([&](Draft out) { app.write(out.initReleaseApp()); });
  terminal.notice(fmt::format("application {} was released", app.number));
  return 0;
}

// So that a slip in one name changes no node. The manager itself refuses a lone one.
void requireNodes(WireClient& client, const std::vector<std::string>& names) {
  if (names.size() == 1) {
    return;
  }
  const auto nodes = client.nodes();
  std::set<std::string_view> known;
  for (const auto& node : nodes) {
    known.insert(view(node->getSpec().getName()));
  }
  for (const std::string& name : names) {
    if (!known.contains(name)) {
      throw Error("there is no node named '{}'{}", name,
                  suggestion(name, {known.begin(), known.end()}));
    }
  }
}

// Says how the node stands, and returns whether it has yet to empty.
bool askToDrain(WireClient& client, Terminal& terminal, const DrainOptions& options,
                const std::string& name, bool waits) {
  const Message reply = client.call([&](Draft out) {
    auto request = out.initDrainNode();
    request.setNode(name);
    request.setDeadlineMs(options.deadline.count());
    request.setReason(options.reason);
    request.setWait(waits);
  });
  const auto node = reply->getNode();
  if (node.getRemoved()) {
    terminal.notice(fmt::format("{} was removed", name));
    return false;
  }
  if (!node.hasDrain()) {
    throw Error("{} was resumed before it had drained", name);
  }
  const auto state = node.getState();
  terminal.notice(fmt::format("{} is {}, {} ({})", name, nameOf(state),
                              state == wire::NodeState::SUSPECT
                                  ? "and drains once it is back or lost"
                                  : "with " + counted(node.getContainers(), "container"),
                              view(node.getNote())));
  if (node.getDeadlineKept() && !waits && options.deadline.count() == 0) {
    terminal.notice(fmt::format("the deadline that {} already had stands", name));
  } else if (node.getDeadlineKept() && !waits) {
    terminal.notice(fmt::format(
        "a drain cannot put a deadline off, so {0} keeps its earlier one; to lift that, run "
        "'heddle admin resume {0}' and drain it again",
        name));
  }
  return state == wire::NodeState::DRAINING || state == wire::NodeState::SUSPECT;
}

int drain(Terminal& terminal, const DrainOptions& options) {
  if (options.at->count() > 0) {
    EntryRequest request = options.planned;
    request.nodes = options.nodes;
    request.reason = options.reason;
    return addToCalendar(terminal, request);
  }
  WireClient client;
  requireNodes(client, options.nodes);
  std::vector<std::string> busy;
  for (const std::string& name : options.nodes) {
    if (askToDrain(client, terminal, options, name, false) && options.wait) {
      busy.push_back(name);
    }
  }
  for (const std::string& name : busy) {
    // To ask again would drain a node that was resumed during the wait for an earlier one.
    if (name != busy.front() && std::ranges::any_of(client.nodes(), [&](const auto& node) {
          return view(node->getSpec().getName()) == name && !node->hasDrain();
        })) {
      throw Error("{} was resumed before the others had drained", name);
    }
    askToDrain(client, terminal, options, name, true);
  }
  return 0;
}

int resume(Terminal& terminal, const std::vector<std::string>& nodes) {
  WireClient client;
  requireNodes(client, nodes);
  for (const std::string& node : nodes) {
    const Message reply = client.call([&](Draft out) { out.setResumeNode(node); });
    const auto note = view(reply->getNode().getNote());
    terminal.notice(fmt::format("{} is {}{}{}", node, nameOf(reply->getNode().getState()),
                                note.empty() ? "" : ": ", note));
  }
  return 0;
}

void addDrainAndResume(Commands& commands, CLI::App& admin) {
  auto& options = commands.make<DrainOptions>();
  auto& draining = commands.add(admin, "drain", "Keep new work off nodes, and let them empty",
                                "heddle admin drain node-2 --deadline 10m --wait",
                                [&] { return drain(commands.terminal(), options); });
  draining.add_option("NODE", options.nodes, "The nodes' names")->take_all()->required();
  addParsed(draining, "--deadline", options.deadline, parseDeadline,
            "Stop what still runs after this long, or now; its tasks run again elsewhere")
      ->type_name("TIME");
  draining.add_option("--reason", options.reason, "Shown by 'heddle nodes'");
  draining.add_flag("--wait", options.wait, "Return only when all are empty");
  auto* at = addPeriod(draining, options.planned,
                       "Plan it for this time, like 22:00 or +2h, and stop what still runs then",
                       "End that drain after this long, like 4h");
  options.at = at->excludes("--deadline")->excludes("--wait");
  draining.get_option("--for")->needs(at);
  draining.get_option("--lead")->needs(at);

  auto& resuming = commands.add(admin, "resume", "End the drain or quarantine of nodes",
                                "heddle admin resume node-2",
                                [&] { return resume(commands.terminal(), options.nodes); });
  resuming.add_option("NODE", options.nodes, "The nodes' names")->take_all()->required();
}

void addStoreCommands(Commands& commands, CLI::App& admin) {
  auto& file = commands.make<std::string>();
  auto& backingUp = commands.add(admin, "backup", "Copy the store, keys included, to one file",
                                 "heddle admin backup cluster.backup",
                                 [&] { return runBackup(commands.terminal(), file); });
  backingUp.add_option("FILE", file, "The file to create")->required();

  auto& config = commands.make<std::vector<std::string>>();
  auto& restoring =
      commands.add(admin, "restore", "Replace a stopped cluster's store with a backup",
                   "heddle admin restore cluster.backup",
                   [&] { return runRestore(commands.terminal(), file, config); });
  restoring.add_option("FILE", file, "A backup")->required();
  addConfigFiles(restoring, "--config", config)
      ->description("Restore into the store that this configuration names");

  bool& json = commands.make<bool>();
  auto& inspecting =
      commands.add(admin, "inspect", "Check every record of the store, or of a backup",
                   "heddle admin inspect cluster.backup",
                   [&] { return runInspect(commands.terminal(), file, json); });
  addJson(inspecting, json);
  inspecting.add_option("FILE", file, "A backup (default: the cluster's store)");

  auto& app = commands.make<AppId>();
  auto& releasing =
      commands.add(admin, "release", "Let an application that a restore has held go on",
                   "heddle admin release 7", [&] { return release(commands.terminal(), app); });
  addApp(releasing, app);
}

}  // namespace

void addAdmin(Commands& commands) {
  auto& admin =
      commands.addGroup("admin", "Look after the cluster", "heddle admin backup cluster.backup");
  addCredentialCommands(commands, admin);
  addDrainAndResume(commands, admin);
  addCalendarCommands(commands, admin);
  addRemoveNodes(commands, admin);
  addStoreCommands(commands, admin);
}

}  // namespace heddle::cli
