// `heddle apps`.

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "actors/model/text.hpp"
#include "apps/common/terminal/table.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/output/json.hpp"
#include "apps/heddle/output/rows.hpp"
#include "runtime/client/connection/listings.hpp"
#include "runtime/config/enums.hpp"
#include "runtime/config/times.hpp"

namespace heddle::cli {
namespace {

constexpr uint32_t kRecentApps = 20;
constexpr std::chrono::hours kRecentTime{24};

struct AppListOptions {
  AppFilter filter;
  bool filtered = false;
  bool all = false;
  bool json = false;
};

void listCurrentApps(WireClient& client, Terminal& terminal) {
  using enum wire::AppState;
  const uint32_t total =
      client.call([](Draft out) { out.initFindApps(); })->getFoundApps().getTotal();
  // The unfinished ones first: one that ends meanwhile is then seen twice, rather than never.
  std::map<uint32_t, AppReport> latest;
  for (const AppFilter& filter :
       {AppFilter{.states = {PENDING, RUNNING, FINISHING, HELD}},
        AppFilter{.states = {SUCCEEDED, FAILED, KILLED},
                  .activeSince = std::chrono::system_clock::now() - kRecentTime,
                  .limit = kRecentApps}}) {
    for (const AppReport& app : appsMatching(client, filter)) {
      latest[app->getId().getNumber()] = app;
    }
  }
  std::vector<AppReport> apps;
  apps.reserve(latest.size());
  for (const auto& [number, app] : latest) {
    apps.push_back(app);
  }
  terminal.print(table(appRows(apps)));
  if (total > apps.size()) {
    terminal.notice(fmt::format("not shown: {}; see 'heddle apps --all'",
                                counted(total - apps.size(), "older finished application")));
  }
}

int listApps(InteractiveTerminal& terminal, const AppListOptions& options) {
  WireClient client;
  if (!options.filtered && !options.all && !options.json && terminal.outIsTerminal()) {
    listCurrentApps(client, terminal);
    return 0;
  }
  const auto apps = options.filtered ? appsMatching(client, options.filter) : client.apps();
  if (options.json) {
    printJson(terminal, toJson(apps));
  } else {
    terminal.print(table(appRows(apps)));
  }
  return 0;
}

}  // namespace

void addAppList(Commands& commands) {
  auto& options = commands.make<AppListOptions>();
  AppFilter& filter = options.filter;
  auto& command = commands.add("apps", "List applications", "heddle apps --mine --state failed",
                               [&] { return listApps(commands.terminal(), options); });
  const auto addState = [&filter](const std::string& word) {
    filter.states.push_back(parseEnum<wire::AppState>(word, "state"));
  };
  const auto since = [](const std::string& text) { return parseSince(text, BareTimes::kLocal); };
  auto* mine = command.add_flag("--mine", filter.mine, "Only your own");
  const std::vector<CLI::Option*> conditions{
      mine,
      command.add_option("--user", filter.user, "Only this user's")->excludes(mine),
      command.add_option("--queue", filter.queue, "Only those in this queue, or beneath it"),
      addEach(command, "--state", addState, "Only those in these states, like pending,running")
          ->delimiter(',')
          ->type_name("STATE"),
      command.add_option("--name", filter.name, "Only those with this in their name, in any case"),
      addParsed(command, "--since", filter.submittedSince, since,
                "Only those submitted since 2h ago, 08:00 or 2027-01-03")
          ->type_name("WHEN"),
      addCount(command, "--limit", filter.limit, 1, UINT32_MAX, "Only the newest N")};
  for (CLI::Option* condition : conditions) {
    condition->each([&options](const std::string& /*value*/) { options.filtered = true; });
  }
  command.add_flag("--all", options.all, "On a terminal, also list older finished ones");
  addJson(command, options.json);
}

}  // namespace heddle::cli
