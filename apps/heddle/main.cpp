#include <CLI/CLI.hpp>

#include "apps/heddle/commands.hpp"
#include "runtime/client/command_line.hpp"
#include "runtime/config/units.hpp"
#include "runtime/exec/keeper_process.hpp"

namespace heddle::cli {
namespace {

class HeddleCommands : public CommandLine {
public:
  explicit HeddleCommands(Terminal& terminal)
      : CommandLine("heddle", "Heddle shares a cluster's machines among people and their work.",
                    "heddle up --nodes 3 && heddle run -- hostname"),
        terminal_(terminal) {
    addCluster();
    addSubmitting();
    addApplications();
    addListings();
    addAdmin();
    addDaemons();
  }

private:
  static void addSize(CLI::App& command, Resources& size, const std::string& whose) {
    addParsed(command, "--cores", size.milliCores, parseMilliCores,
              "Cores of " + whose + ", like 2 or 0.5")
        ->type_name("N");
    addParsed(command, "--memory", size.memoryMib, parseMemoryMib,
              "Memory of " + whose + ", like 512M or 8G")
        ->type_name("SIZE");
  }

  CLI::App& withApp(CLI::App& command) {
    addParsed(command, "APP", app_, AppId::parse, "An application's id or number")->required();
    return command;
  }

  CLI::App& withJson(CLI::App& command) {
    command.add_flag("--json", json_, "Print JSON");
    return command;
  }

  void addCluster() {
    auto& start =
        add("up", "Start a cluster on this machine, or restart whatever of it has died",
            "heddle up --nodes 3 --cores 4 --memory 8G", [this] { return up(terminal_, up_); });
    addCount(start, "--nodes", up_.nodes, 1, 256,
             "How many nodes (default 1); they divide the machine");
    addSize(start, up_.size, "each node");
    start.add_option("--config", up_.config, "A configuration file")->type_name("FILE");
    add("down", "Stop that cluster and its containers", "heddle down",
        [this] { return down(terminal_); });
  }

  CLI::App& addSubmitter(const std::string& name, const std::string& summary,
                         const std::string& example, wire::MasterKind master,
                         const std::string& whose) {
    Submission& submission = run_.submission;
    auto& command = add(name, summary, example, [this, master] {
      run_.submission.master = master;
      return submit(terminal_, run_);
    });
    command.add_option("--name", submission.name, "A name for listings (default: the program's)");
    command.add_option("--queue", submission.queue, "The queue to run in");
    addCount(command, "--priority", submission.priority, -1'000'000, 1'000'000,
             "Higher goes first (default 0)");
    addSize(command, submission.size, whose);
    addParsed(command, "--time-limit", submission.command.timeLimit, parseDuration,
              "Stop " + whose + " after this long, like 90s or 2h")
        ->type_name("TIME");
    addRepeated(command, "--env", run_.variables, "Pass a variable on, or set one; may be repeated")
        ->type_name("NAME[=VALUE]");
    command.add_flag("--detach", run_.detach, "Print the application's id and return");
    addProgram(command, run_.arguments);
    return command;
  }

  void addSubmitting() {
    auto& run = addSubmitter("run", "Run a command, once or many times, and wait for it",
                             "heddle run --each-line files.txt -- sha256sum {}",
                             wire::MasterKind::BATCH, "each task");
    auto* array =
        run.add_option("--array", run_.array, "One task for each number, in HEDDLE_TASK_INDEX")
            ->type_name("FIRST-LAST");
    run.add_option("--each-line", run_.eachLine,
                   "One task for each line, in place of {}; - reads stdin")
        ->type_name("FILE")
        ->excludes(array);
    addCount(run, "--retries", run_.submission.batch.retries, 0, limits::kRetries,
             "Run a failed task again, up to this many times");

    auto& own = addSubmitter("submit", "Submit an application that has its own AppMaster",
                             "heddle submit --cores 0.1 -- ./my-master", wire::MasterKind::MANAGED,
                             "the master");
    addCount(own, "--attempts", run_.submission.maxAttempts, 1, limits::kAttempts,
             "Give up after this many masters have failed (default 2)");
    own.add_flag("--keep-containers", run_.submission.keepContainers,
                 "Hand running containers to the next attempt");
  }

  void addApplications() {
    withJson(withApp(add("status", "Describe one application", "heddle status 7 --containers",
                         [this] { return status(terminal_, app_, json_, containers_); })))
        .add_flag("--containers", containers_, "Also list its containers, and how each ended");
    withApp(add("wait", "Wait for an application, and exit as 'run' would",
                "heddle wait \"$(heddle run --detach -- sleep 5)\"", [this] {
                  Client client;
                  return waitFor(client, terminal_, app_);
                }));
    auto& logs =
        withApp(add("logs", "Print an application's output", "heddle logs 7 --task 3 -f", [this] {
          Client client;
          return printLogs(client, terminal_, app_, logs_);
        }));
    logs.add_flag("-f,--follow", logs_.follow, "Go on until it ends");
    auto* task = addCount(logs, "--task", logs_.task, 0, UINT32_MAX, "Only this task");
    logs.add_option("--container", logs_.container, "Only this container")
        ->type_name("ID")
        ->excludes(task);
    withApp(add("kill", "Stop an application, and wait until it is gone", "heddle kill 7",
                [this] { return kill(terminal_, app_); }));
  }

  void addListings() {
    withJson(add("apps", "List applications", "heddle apps --json",
                 [this] { return listApps(terminal_, json_); }));
    withJson(add("nodes", "List nodes", "heddle nodes --json",
                 [this] { return listNodes(terminal_, json_); }));
    withJson(add("info", "Describe the cluster", "heddle info --json",
                 [this] { return info(terminal_, json_); }));
  }

  void addAdmin() {
    auto& admin = addGroup("admin", "Look after the cluster", "heddle admin backup cluster.backup");
    add(admin, "backup", "Copy the store, keys included, to one file",
        "heddle admin backup cluster.backup", [this] { return backUp(terminal_, file_); })
        .add_option("FILE", file_, "The file to create")
        ->required();
    add(admin, "restore", "Replace a stopped cluster's store with a backup",
        "heddle admin restore cluster.backup", [this] { return restore(terminal_, file_); })
        .add_option("FILE", file_, "A backup")
        ->required();
    withJson(add(admin, "inspect", "Check every record of the store, or of a backup",
                 "heddle admin inspect cluster.backup",
                 [this] { return inspect(terminal_, file_, json_); }))
        .add_option("FILE", file_, "A backup (default: the cluster's store)");
    withApp(add(admin, "release", "Let an application that a restore has held go on",
                "heddle admin release 7", [this] { return release(terminal_, app_); }));
  }

  CLI::App& withLogging(CLI::App& command) {
    command.add_option("--log-level", daemon_.logLevel, "The least that is logged (default info)")
        ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
    command.add_option("--log-file", daemon_.logFile, "Log here, with rotation, and not on stderr")
        ->type_name("FILE");
    return command;
  }

  void addDaemons() {
    withLogging(add("manager", "Run the manager in the foreground",
                    "heddle manager --config heddle.toml", [this] { return runManager(daemon_); }))
        .add_option("--config", daemon_.config, "A configuration file")
        ->type_name("FILE");
    auto& node = withLogging(add("node", "Run a node in the foreground",
                                 "heddle node --name big-1 --rack r1 --cores 8",
                                 [this] { return runNode(daemon_, node_); }));
    node.add_option("--name", node_.name, "The node's name (default: the host's)");
    node.add_option("--rack", node_.rack, "The rack that it is in");
    addSize(node, node_.size, "the node");
    add("keeper", "", "",
        [this] {
          runKeeper({file_});
          return 0;
        })
        .group("")
        ->add_option("FOLDER", file_)
        ->required();
  }

  Terminal& terminal_;
  UpOptions up_;
  RunOptions run_;
  DaemonOptions daemon_;
  NodeOptions node_;
  LogChoice logs_;
  AppId app_;
  std::string file_;
  bool json_ = false;
  bool containers_ = false;
};

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) {
  heddle::Terminal terminal("heddle");
  return terminal.guard(
      [&] { return heddle::cli::HeddleCommands(terminal).run(terminal, {argv + 1, argv + argc}); });
}
