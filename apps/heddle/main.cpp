#include <CLI/CLI.hpp>

#include "apps/common/command_line.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/simulate/simulate.hpp"
#include "runtime/auth/credential_text.hpp"
#include "runtime/client/submit/environment.hpp"
#include "runtime/client/submit/task_list.hpp"
#include "runtime/client/submit/uploads.hpp"
#include "runtime/config/units.hpp"
#include "runtime/hadoop/launch/container.hpp"
#include "runtime/node/keeper_process.hpp"

namespace heddle::cli {
namespace {

class HeddleCommands : public CommandLine {
public:
  explicit HeddleCommands(InteractiveTerminal& terminal)
      : CommandLine("heddle", "Heddle shares a cluster's machines among people and their work.",
                    "heddle up --nodes 3 && heddle run -- hostname"),
        terminal_(terminal) {
    addCluster();
    addSubmitting();
    addApplications();
    addListings();
    addTokens();
    addConfig();
    addSimulate();
    addAdmin();
    addDaemons();
    addHadoop();
  }

private:
  static void addSize(CLI::App& command, Resources& size, std::optional<int64_t>& gpus,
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
        [&size, &gpus](const std::string& text) {
          parseNamedResource(text, size);
          if (text.starts_with("gpu=")) {
            if (gpus && *gpus != size.get(kGpu)) {
              throw Error("gpu is also given by --gpus; keep one");
            }
            gpus = size.get(kGpu);
            size.set(kGpu, 0);
          }
        },
        "Any other resource of " + whose)
        ->type_name("NAME=N");
  }

  void addShipping(CLI::App& command, const std::string& name, const std::string& help) {
    addEach(
        command, name,
        [this, unpack = name == "--archive"](const std::string& text) {
          run_.submission.files.push_back(parseShipment(text, unpack));
        },
        help)
        ->type_name("PATH|URL[#NAME]");
  }

  static CLI::Option* addFiles(CLI::App& command, const std::string& name,
                               std::vector<std::string>& files) {
    return command.add_option(name, files, "A TOML file, or Hadoop's XML files")
        ->take_all()
        ->type_name("FILE");
  }

  void addConstraints(CLI::App& command) {
    Submission::Constraints& constraints = run_.submission.constraints;
    command.add_option("--label", constraints.label, "Run on nodes with this label")
        ->type_name("NAME");
    auto* host = addNames(command, "--host", constraints.hosts, "Run only on these nodes");
    auto* rack = addNames(command, "--rack", constraints.racks, "Run only in these racks");
    addNames(command, "--prefer-host", run_.preferredHosts,
             "Wait briefly for these nodes, then their racks")
        ->excludes(host, rack);
    addNames(command, "--prefer-rack", run_.preferredRacks, "Wait briefly for these racks")
        ->excludes(host, rack);
    addNames(command, "--avoid", constraints.avoid, "Stay off these nodes or racks");
    addEach(
        command, "--after",
        [this](const std::string& app) { run_.submission.after.push_back(AppId::parse(app)); },
        "Start once these applications have succeeded")
        ->delimiter(',')
        ->type_name("APP");
    command.add_flag("--dry-run", run_.dryRun, "Say where it would start now, or why it would not");
  }

  static CLI::Option* addGrouping(CLI::App& command, const std::string& name, Group& group,
                                  const std::string& help) {
    return addParsed(
               command, name, group,
               [apart = name == "--apart"](const std::string& scope) {
                 if (scope != "node" && scope != "rack") {
                   throw Error("'{}' is neither node nor rack", scope);
                 }
                 return Group{"tasks", apart, scope == "rack"};
               },
               help)
        ->type_name("node|rack");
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
    addSize(start, up_.size, up_.gpus, "each node");
    addFiles(start, "--config", up_.config);
    start.add_flag_function(
        "--hadoop,!--no-hadoop", [this](int64_t count) { up_.hadoop = count > 0; },
        "Open the gateway for Spark, Flink and the yarn command, or close it");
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
    addCount(command, "--priority", submission.priority, -limits::kPriority, limits::kPriority,
             "Higher goes first (default 0)");
    addSize(command, submission.size, run_.gpus, whose);
    addParsed(command, "--time-limit", submission.command.timeLimit, parseDuration,
              "Stop " + whose + " after this long, like 90s or 2h")
        ->type_name("TIME");
    addEach(
        command, "--env",
        [this](const std::string& text) {
          if (isVariablePattern(text)) {
            std::ranges::move(variablesMatching(text), std::back_inserter(run_.matchedVariables));
          } else {
            run_.variables.push_back(parseVariable(text));
          }
        },
        "Set a variable, or pass on one or all that match, like 'AWS_*'; may be repeated")
        ->type_name("NAME[=VALUE]");
    command.add_flag("--env-all", run_.allVariables, "Pass every variable on, secrets included");
    addShipping(command, "--file", "Put this file in a private folder, and start there");
    addShipping(command, "--archive", "Likewise, unpacking a zip, jar or tar file");
    command.add_flag("--detach", run_.detach, "Print the application's id and return");
    addConstraints(command);
    addProgram(command, run_.arguments);
    return command;
  }

  void addSubmitting() {
    auto& run = addSubmitter("run", "Run a command, once or many times, and wait for it",
                             "heddle run --each-line files.txt -- sha256sum {}",
                             wire::MasterKind::BATCH, "each task");
    auto* array =
        addSingle(
            run, "--array",
            [this](const std::string& range) { parseArray(range, run_.submission.batch); },
            "One task for each number, in HEDDLE_TASK_INDEX")
            ->type_name("FIRST-LAST");
    adviseOnRepeat(array, "give one range, or list the numbers in a file for --each-line");
    run.add_option("--each-line", run_.eachLine,
                   "One task for each line, in place of {}; - reads stdin")
        ->type_name("FILE")
        ->excludes(array);
    adviseOnRepeat(run.get_option("--each-line"), "join the files with cat, and give it -");
    addCount(run, "--retries", run_.submission.batch.retries, 0, limits::kRetries,
             "Run a failed task again, up to this many times");

    run.add_flag("--gang", run_.submission.constraints.gang, "Start all tasks at once, or none");
    auto* together = addGrouping(run, "--together", run_.submission.constraints.group,
                                 "Keep the tasks on one node, or in one rack");
    addGrouping(run, "--apart", run_.submission.constraints.group,
                "Run at most one task on each node, or in each rack")
        ->excludes(together);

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
                  WireClient client;
                  return waitFor(client, terminal_, app_);
                }));
    auto& logs =
        withApp(add("logs", "Print an application's output", "heddle logs 7 --task 3 -f", [this] {
          WireClient client;
          return printLogs(client, terminal_, app_, logs_);
        }));
    logs.add_flag("-f,--follow", logs_.follow, "Go on until it ends");
    logs.add_flag("--stderr", logs_.stderrOnly, "Only stderr, printed on stdout");
    addCount(logs, "--tail", logs_.lastLines, 0, UINT32_MAX,
             "Only the last N lines of each stream");
    auto* task = addCount(logs, "--task", logs_.task, 0, UINT32_MAX, "Only this task");
    logs.add_option("--container", logs_.container, "Only this container")
        ->type_name("ID")
        ->excludes(task);
    withJson(withApp(add("why", "Say why an application waits", "heddle why 7",
                         [this] { return why(terminal_, app_, json_); })));
    auto& moving =
        withApp(add("move", "Carry an application to another queue", "heddle move 7 prod",
                    [this] { return move(terminal_, app_, queue_); }));
    moving.add_option("QUEUE,--queue", queue_, "A leaf queue")->required();
    addCount(withApp(add("priority", "Change an application's priority", "heddle priority 7 10",
                         [this] { return prioritise(terminal_, app_, run_.submission.priority); })),
             "PRIORITY,--priority", run_.submission.priority, -limits::kPriority, limits::kPriority,
             "Higher goes first")
        ->required();
    withApp(add("kill", "Stop an application, and wait until it is gone", "heddle kill 7",
                [this] { return kill(terminal_, app_); }));
  }

  void addListings() {
    withJson(add("apps", "List applications", "heddle apps --json",
                 [this] { return listApps(terminal_, json_); }));
    withJson(add("nodes", "List nodes", "heddle nodes --json",
                 [this] { return listNodes(terminal_, json_); }));
    withJson(add("queues", "Draw the queues, with their use and shares", "heddle queues",
                 [this] { return listQueues(terminal_, json_); }));
    withJson(add("top", "Watch the cluster, its queues and its applications", "heddle top", [this] {
      return top(terminal_, once_, json_);
    })).add_flag("--once", once_, "Print one picture, as it does when stdout is no terminal");
    withJson(add("info", "Describe the cluster", "heddle info --json",
                 [this] { return info(terminal_, json_); }));
  }

  void addTokens() {
    constexpr const char* kReadOnly = "See what every user may, and change nothing";
    add("ui", "Print a link that opens the console, logged in as you", "heddle ui | xargs xdg-open",
        [this] { return printConsoleLink(terminal_, token_); })
        .add_flag("--read-only", token_.readOnly, kReadOnly);
    auto& token =
        withJson(add("token", "Print a bearer token for the HTTP APIs",
                     "heddle token --read-only --expires 365d > prometheus.token", [this] {
                       if (!revoke_.serial.empty()) {
                         return revokeCredentials(terminal_, revoke_);
                       }
                       return token_.list ? listCredentials(terminal_, true, json_)
                                          : printToken(terminal_, token_);
                     }));
    token.add_flag("--read-only", token_.readOnly, kReadOnly);
    addParsed(token, "--expires", token_.lifetime, parseDuration, "After this long (default 1d)")
        ->type_name("TIME");
    auto* list = token.add_flag("--list", token_.list, "List your tokens and console sessions");
    token.add_option("--revoke", revoke_.serial, "End one of them")
        ->type_name("ID")
        ->excludes(list);
    token.get_option("--json")->needs(list);
  }

  void addConfig() {
    auto& config = addGroup("config", "Check, convert or apply a configuration",
                            "heddle config check heddle.toml");
    addFiles(withJson(add(config, "check", "Check a configuration, and show its queues",
                          "heddle config check capacity-scheduler.xml yarn-site.xml",
                          [this] { return checkConfig(terminal_, files_, json_); })),
             "FILE", files_)
        ->required();
    addFiles(add(config, "import", "Print the TOML that means the same as Hadoop's files",
                 "heddle config import fair-scheduler.xml > heddle.toml",
                 [this] { return importConfig(terminal_, files_); }),
             "FILE", files_)
        ->required();
    addFiles(
        add(config, "reload", "Apply a configuration to the running cluster, whole or not at all",
            "heddle config reload heddle.toml", [this] { return reloadConfig(terminal_, files_); }),
        "FILE", files_)
        ->required();
  }

  void addSimulate() {
    auto& command =
        withJson(add("simulate", "Replay a workload against configurations, in virtual time",
                     "heddle simulate --history 1d --config now.toml --config new.toml",
                     [this] { return simulate(terminal_, simulate_, json_); }));
    auto* file = command.add_option("WORKLOAD", simulate_.workload,
                                    "A TOML description, a Hadoop SLS trace or an SWF log");
    addParsed(command, "--history", simulate_.history, parseDuration,
              "Replay what the cluster was given in so long, like 12h or 7d")
        ->type_name("TIME")
        ->excludes(file);
    command
        .add_option("--config", simulate_.configs,
                    "A TOML file, or Hadoop's XML files; give it twice to compare two")
        ->take_all()
        ->type_name("FILE");
    command
        .add_option("--nodes", simulate_.nodes,
                    "How many, or a file that lists them (default: the workload's)")
        ->type_name("N|FILE");
    addSize(command, simulate_.size, simulate_.gpus, "each node");
    command.add_option("--html", simulate_.page, "Also write a page with charts")
        ->type_name("FILE");
  }

  void addCredentials(CLI::App& admin) {
    addParsed(add(admin, "join-token", "Print a secret with which machines can join as nodes",
                  "heddle admin join-token --expires 30m",
                  [this] { return issueJoinToken(terminal_, joinTime_); }),
              "--expires", joinTime_, parseDuration, "After this long (default 1h)")
        ->type_name("TIME");
    auto& issuing =
        add(admin, "issue", "Print a credential with which a user can log in from anywhere",
            "heddle admin issue \"$USER\" > my.credential",
            [this] { return issueCredential(terminal_, issue_); });
    issuing.add_option("USER", issue_.user, "Their account on the nodes")->required();
    addNames(issuing, "--group", issue_.groups,
             "Fixed groups (default: the manager looks them up)");
    issuing.add_flag("--admin", issue_.admin, "Make them an admin");
    addParsed(issuing, "--expires", issue_.lifetime, parseDuration,
              "After this long (default: it renews with use)")
        ->type_name("TIME");
    withJson(add(admin, "credentials", "List users' and nodes' credentials, and join tokens",
                 "heddle admin credentials",
                 [this] { return listCredentials(terminal_, false, json_); }));
    add(admin, "certificate", "Print the cluster's CA certificate, for HTTPS clients to trust",
        "heddle admin certificate > heddle-ca.pem", [this] { return printCertificate(terminal_); });
    auto& revoking = add(admin, "revoke", "End a credential, and close its connections",
                         "heddle admin revoke --node node-7",
                         [this] { return revokeCredentials(terminal_, revoke_); });
    auto* serial = revoking.add_option("ID", revoke_.serial, "One credential or join token");
    auto* user =
        revoking.add_option("--user", revoke_.user, "All of this user's")->excludes(serial);
    revoking.add_option("--node", revoke_.node, "This node's; its tasks run elsewhere")
        ->excludes(serial, user);

    add("login", "Save a credential, to use a cluster from this machine",
        "heddle login my.credential", [this] { return logIn(terminal_, file_); })
        .add_option("CREDENTIAL", file_,
                    "The credential, or a file that holds it (default: stdin)");
    add("logout", "Delete the saved credential", "heddle logout",
        [this] { return logOut(terminal_); });
  }

  void addAdmin() {
    auto& admin = addGroup("admin", "Look after the cluster", "heddle admin backup cluster.backup");
    addCredentials(admin);
    auto& draining = add(admin, "drain", "Keep new work off a node, and let it empty",
                         "heddle admin drain node-2 --deadline 10m --wait",
                         [this] { return drain(terminal_, drain_); });
    draining.add_option("NODE", drain_.node, "The node's name")->required();
    addParsed(draining, "--deadline", drain_.deadline, parseDeadline,
              "Stop what still runs after this long, or now; its tasks run again elsewhere")
        ->type_name("TIME");
    draining.add_option("--reason", drain_.reason, "Shown by 'heddle nodes'");
    draining.add_flag("--wait", drain_.wait, "Return only when it is empty");
    add(admin, "resume", "End a node's drain or quarantine", "heddle admin resume node-2",
        [this] { return resume(terminal_, drain_.node); })
        .add_option("NODE", drain_.node, "The node's name")
        ->required();
    add(admin, "backup", "Copy the store, keys included, to one file",
        "heddle admin backup cluster.backup", [this] { return backUp(terminal_, file_); })
        .add_option("FILE", file_, "The file to create")
        ->required();
    auto& restoring = add(admin, "restore", "Replace a stopped cluster's store with a backup",
                          "heddle admin restore cluster.backup",
                          [this] { return restore(terminal_, file_, files_); });
    restoring.add_option("FILE", file_, "A backup")->required();
    addFiles(restoring, "--config", files_)
        ->description("Restore into the store that this configuration names");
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
    command.add_flag("--no-gateway", daemon_.leavesGateway)->group("");
    return command;
  }

  void addDaemons() {
    addFiles(withLogging(add("manager", "Run the manager in the foreground",
                             "heddle manager --config heddle.toml",
                             [this] { return runManager(daemon_); })),
             "--config", daemon_.config);
    auto& node = withLogging(add("node", "Run a node in the foreground",
                                 "heddle node --name big-1 --rack r1 --cores 8",
                                 [this] { return runNode(terminal_, daemon_, node_); }));
    node.add_option("--name", node_.name, "The node's name (default: the host's)");
    node.add_option("--rack", node_.rack, "The rack that it is in");
    node.add_option("--label", node_.label, "Take only work that names this label");
    addSize(node, node_.size, node_.gpus, "the node");
    addNames(node, "--gpu-devices", node_.gpuDevices,
             "Its GPUs, as CUDA_VISIBLE_DEVICES names them");
    addFiles(node, "--config", daemon_.config);
    node.add_option("--join", node_.join,
                    "Enrol with this join token, or with the one in this file; - reads stdin")
        ->type_name("TOKEN");
    node.add_flag("--enrol-only", node_.enrolOnly, "Exit once enrolled");
    node.add_flag("--no-keeper", node_.leavesKeeper,
                  "Leave starting 'heddle keeper' to a service manager");
    add("keeper", "Run the process that holds a node's containers; a node starts it by itself",
        "heddle keeper",
        [this] {
          runKeeper(file_.empty() ? Home::own().node(usualNodeName(Home::own()))
                                  : NodeFolder{file_});
          return 0;
        })
        .add_option("FOLDER", file_, "The node's folder (default: that of the node which joined)");
    add("download", "", "", [this] { return download(terminal_, {file_}); })
        .group("")
        ->add_option("FOLDER", file_)
        ->required();
  }

  void addHadoop() {
    auto& gateway = withLogging(
        add("gateway", "Let your Spark, Flink and yarn commands on this machine use the cluster",
            "heddle gateway --site /etc/hadoop/conf",
            [this] { return runGateway(daemon_, gateway_); }));
    addCount(gateway, "--port", gateway_.port, 1, UINT16_MAX,
             "On the loopback address (default: 8032, or any that is free)");
    gateway
        .add_option("--site", gateway_.site, "A folder of your own Hadoop settings, to build on")
        ->type_name("FOLDER");
    add("yarn-container", "", "", [] { return yarn::runContainer(); }).group("");
  }

  InteractiveTerminal& terminal_;
  UpOptions up_;
  RunOptions run_;
  DaemonOptions daemon_;
  NodeOptions node_;
  GatewayOptions gateway_;
  DrainOptions drain_;
  IssueOptions issue_;
  TokenOptions token_;
  RevokeOptions revoke_;
  SimulateOptions simulate_;
  std::chrono::milliseconds joinTime_ = std::chrono::hours(1);
  LogOptions logs_;
  AppId app_;
  std::string file_;
  std::vector<std::string> files_;
  std::string queue_;
  bool json_ = false;
  bool once_ = false;
  bool containers_ = false;
};

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) {
  const auto arguments = heddle::hideSecretArguments(argc, argv);
  heddle::InteractiveTerminal terminal("heddle");
  return terminal.guard(
      [&] { return heddle::cli::HeddleCommands(terminal).run(terminal, arguments); });
}
