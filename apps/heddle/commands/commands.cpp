#include "apps/heddle/commands/commands.hpp"

#include <absl/strings/str_split.h>

#include "apps/heddle/commands/manager_program.hpp"
#include "apps/heddle/daemons/daemon.hpp"
#include "runtime/client/submit/options.hpp"
#include "runtime/config/units.hpp"

namespace heddle::cli {
namespace {

void addManager(Commands& commands) {
  auto& daemon = commands.make<DaemonOptions>();
  auto& command =
      commands.add("manager", "Run the manager in the foreground",
                   "heddle manager --config heddle.toml", [&] { return runManager(daemon); });
  addDaemonOptions(command, daemon);
  addConfigFiles(command, "--config", daemon.config);
}

struct CommandGroup {
  void (*add)(Commands&);
  const char* names;              // A command that is missing here still works, but starts slower.
  const char* heading = nullptr;  // Of this group and those before it that have none.
};

// The help lists the commands in this order.
constexpr auto kCommandGroups = std::to_array<CommandGroup>({
    {addRunAndSubmit, "run shell submit"},
    {addEntering, "attach exec forward"},
    {addRerun, "rerun"},
    {addAppCommands, "status wait logs why move priority"},
    {addTasks, "tasks"},
    {addKill, "kill"},
    {addSteering, "update hold release"},
    {addListings, "apps nodes queues"},
    {addCalendar, "calendar"},
    {addTop, "top"},
    {addUsageCommand, "usage"},
    {addInfo, "info"},
    {addUiAndToken, "ui token"},
    {addLoginAndLogout, "login logout", "Daily commands"},
    {addUpAndDown, "up down"},
    {addConfig, "config"},
    {addSimulate, "simulate"},
    {addAdmin, "admin", "Operators' commands"},
    {addManager, "manager"},
    {addNodeAndKeeper, "node keeper download"},
    {addGateway, "gateway gateway-daemon yarn-container", "Daemons"},
});

}  // namespace

Commands::Commands(InteractiveTerminal& terminal, const std::string& firstArgument)
    : CommandLine("heddle", "Heddle shares a cluster's machines among people and their work.",
                  "heddle up --nodes 3 && heddle run -- hostname"),
      terminal_(terminal) {
  for (const CommandGroup& group : kCommandGroups) {
    const std::vector<std::string> names = absl::StrSplit(group.names, ' ');
    if (std::ranges::count(names, firstArgument) > 0) {
      group.add(*this);
      return;
    }
  }
  for (const CommandGroup& group : kCommandGroups) {
    group.add(*this);
    if (group.heading != nullptr) {
      listUnder(group.heading);
    }
  }
}

CLI::Option* addJson(CLI::App& command, bool& json) {
  return command.add_flag("--json", json, "Print JSON");
}

void addApp(CLI::App& command, AppId& app) {
  addParsed(command, "APP", app, AppId::parse, "An application's id or number")->required();
}

CLI::Option* addApps(CLI::App& command, std::vector<AppId>& apps) {
  const auto take = [&apps](const std::vector<std::string>& words) {
    std::ranges::transform(words, std::back_inserter(apps), AppId::parse);
  };
  return command
      .add_option_function<std::vector<std::string>>("APP", take, "Applications' ids or numbers")
      ->take_all();
}

CLI::Option* addConfigFiles(CLI::App& command, const std::string& name,
                            std::vector<std::string>& files) {
  return command.add_option(name, files, "A TOML file, or Hadoop's XML files")
      ->take_all()
      ->type_name("FILE");
}

void addNodeSize(CLI::App& command, Resources& size, std::optional<int64_t>& gpus,
                 const std::string& whose) {
  addParsed(command, "--cores", size.milliCores, parseMilliCores,
            "Cores of " + whose + ", like 2 or 0.5")
      ->type_name("N");
  addParsed(command, "--memory", size.memoryMib, parseMemoryMib,
            "Memory of " + whose + ", like 512M or 8G")
      ->type_name("SIZE");
  addCount(command, "--gpus", gpus, 0, limits::kGpus, "GPUs of " + whose);
  addEach(
      command, "--resource",
      [&size, &gpus](const std::string& text) { parseResourceOption(text, size, gpus); },
      "Any other resource of " + whose)
      ->type_name("NAME=N");
}

void addDaemonOptions(CLI::App& command, DaemonOptions& daemon) {
  command.add_option("--log-level", daemon.logLevel, "The least that is logged (default info)")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  command.add_option("--log-file", daemon.logFile, "Log here, with rotation, and not on stderr")
      ->type_name("FILE");
  command.add_flag("--no-gateway", daemon.noGateway)->group("");
}

std::string parseFilterName(const std::string& text) {
  if (text.empty()) {
    throw Error("the name is empty; give one, or leave the option out");
  }
  return text;
}

}  // namespace heddle::cli
