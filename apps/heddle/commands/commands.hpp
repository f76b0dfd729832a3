#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/model/ids.hpp"
#include "actors/model/resources.hpp"
#include "apps/common/command_line.hpp"

namespace heddle::cli {

// The `heddle` program's command line, to which each file of this folder adds its commands.
class Commands : public CommandLine {
public:
  // Declaring every command takes a millisecond, so one that is named is declared without the rest.
  Commands(InteractiveTerminal& terminal, const std::string& firstArgument);

  [[nodiscard]] InteractiveTerminal& terminal() const { return terminal_; }

  // Somewhere for options to be parsed into, which lasts until the command has run.
  template <class Options>
  Options& make() {
    auto options = std::make_shared<Options>();
    options_.push_back(options);
    return *options;
  }

private:
  InteractiveTerminal& terminal_;
  std::vector<std::shared_ptr<void>> options_;
};

void addUpAndDown(Commands& commands);
void addRunAndSubmit(Commands& commands);  // Also shell.
void addEntering(Commands& commands);      // attach, exec and forward
void addRerun(Commands& commands);
void addAppCommands(Commands& commands);  // status, wait, logs, why, move and priority
void addKill(Commands& commands);
void addSteering(Commands& commands);  // hold, release and update
void addListings(Commands& commands);  // apps, nodes and queues
void addAppList(Commands& commands);
void addTasks(Commands& commands);
void addCalendar(Commands& commands);
void addCalendarCommands(Commands& commands, CLI::App& admin);  // reserve and cancel
void addTop(Commands& commands);
void addUsageCommand(Commands& commands);
void addInfo(Commands& commands);
void addUiAndToken(Commands& commands);
void addConfig(Commands& commands);
void addSimulate(Commands& commands);
void addRemoveNodes(Commands& commands, CLI::App& admin);
void addAdmin(Commands& commands);
void addCredentialCommands(Commands& commands, CLI::App& admin);
void addLoginAndLogout(Commands& commands);
void addNodeAndKeeper(Commands& commands);
void addGateway(Commands& commands);

struct DaemonOptions;

// Options that several commands have.
CLI::Option* addJson(CLI::App& command, bool& json);
void addApp(CLI::App& command, AppId& app);
CLI::Option* addApps(CLI::App& command, std::vector<AppId>& apps);
CLI::Option* addConfigFiles(CLI::App& command, const std::string& name,
                            std::vector<std::string>& files);
// `whose` is for the help, as in "Cores of each node".
void addNodeSize(CLI::App& command, Resources& size, std::optional<int64_t>& gpus,
                 const std::string& whose);
void addDaemonOptions(CLI::App& command, DaemonOptions& daemon);

// For --user and --queue. Refuses an empty name, so that an unset shell variable chooses nobody.
std::string parseFilterName(const std::string& text);

}  // namespace heddle::cli
