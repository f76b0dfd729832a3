#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/common/follow/follow.hpp"
#include "apps/common/terminal/table.hpp"

// Each command's options, and the function that carries it out and returns an exit status.
namespace heddle::cli {

using Rows = std::vector<std::vector<std::string>>;

struct DaemonOptions {
  std::string logLevel = "info";
  std::string logFile;
  std::vector<std::string> config;
  bool leavesGateway = false;  // To `heddle up`.
};

struct GatewayOptions {
  uint16_t port = 0;
  std::string site;
};

struct NodeOptions {
  std::string name;
  std::string rack = "default-rack";
  std::string label;
  Resources size;  // A zero dimension: the machine's.
  std::optional<int64_t> gpus;
  std::vector<std::string> gpuDevices;
  std::optional<std::string> join;
  bool enrolOnly = false;
  bool leavesKeeper = false;  // To a service manager.
};

struct UpOptions {
  uint32_t nodes = 0;  // Zero, here and in `size`: as last time, or else the default.
  Resources size;
  std::optional<int64_t> gpus;
  std::vector<std::string> config;
  std::optional<bool> hadoop;
};

struct DrainOptions {
  std::string node;
  std::chrono::milliseconds deadline{0};
  std::string reason;
  bool wait = false;
};

struct IssueOptions {
  std::string user;
  std::vector<std::string> groups;
  bool admin = false;
  std::chrono::milliseconds lifetime{0};
};

struct TokenOptions {
  bool readOnly = false;
  std::chrono::milliseconds lifetime = std::chrono::hours(24);
  bool list = false;
};

struct RevokeOptions {
  std::string serial;
  std::string user;
  std::string node;
};

struct RunOptions {
  Submission submission;
  std::optional<int64_t> gpus;
  std::vector<std::string> arguments;
  std::vector<std::string> matchedVariables;  // The named ones count over these.
  std::vector<std::string> variables;
  bool allVariables = false;
  std::vector<std::string> preferredHosts;
  std::vector<std::string> preferredRacks;
  std::optional<std::string> eachLine;
  bool detach = false;
  bool dryRun = false;
};

int runManager(const DaemonOptions& daemon);
int runNode(Terminal& terminal, const DaemonOptions& daemon, NodeOptions options);
int runGateway(const DaemonOptions& daemon, const GatewayOptions& options);
// Writes a shipped file to stdout, for a node that lacks it.
int download(Terminal& terminal, const NodeFolder& node);
int up(Terminal& terminal, const UpOptions& options);
int down(Terminal& terminal);

int submit(InteractiveTerminal& terminal, RunOptions options);
int kill(InteractiveTerminal& terminal, const AppId& app);

int why(Terminal& terminal, const AppId& app, bool json);
int move(Terminal& terminal, const AppId& app, const std::string& queue);
int prioritise(Terminal& terminal, const AppId& app, int32_t priority);
int listQueues(Terminal& terminal, bool json);

int checkConfig(Terminal& terminal, const std::vector<std::string>& files, bool json);
int importConfig(Terminal& terminal, const std::vector<std::string>& files);
int reloadConfig(Terminal& terminal, const std::vector<std::string>& files);

int info(Terminal& terminal, bool json);
int listApps(Terminal& terminal, bool json);
int top(Terminal& terminal, bool once, bool json);
int listNodes(Terminal& terminal, bool json);
int status(Terminal& terminal, const AppId& app, bool json, bool containers);

int backUp(Terminal& terminal, const Path& file);
int restore(Terminal& terminal, const Path& file, const std::vector<std::string>& config);
int inspect(Terminal& terminal, const Path& file, bool json);
int drain(Terminal& terminal, const DrainOptions& options);
int resume(Terminal& terminal, const std::string& node);
int release(Terminal& terminal, const AppId& app);

int issueJoinToken(Terminal& terminal, std::chrono::milliseconds lifetime);
int issueCredential(Terminal& terminal, const IssueOptions& options);
int listCredentials(Terminal& terminal, bool ownTokens, bool json);
int revokeCredentials(Terminal& terminal, const RevokeOptions& options);
int printToken(Terminal& terminal, const TokenOptions& options);
int printConsoleLink(Terminal& terminal, const TokenOptions& options);
int printCertificate(Terminal& terminal);
int logOut(Terminal& terminal);
// `source` is the secret itself, a file that holds it, or "-" for stdin.
int logIn(Terminal& terminal, const std::string& source);
void joinCluster(const Home& home, const std::string& name, const std::string& source,
                 bool mayHaveJoined);

// The name under which this machine joined, or else the host's.
std::string usualNodeName(const Home& home);

std::string timeText(uint64_t ms);
std::string lastLineOf(const Path& log);

Rows appRows(const std::vector<AppReport>& apps);
Rows queueRows(capnp::List<wire::QueueReport>::Reader queues);
// The last part of a queue's path, indented to its depth.
std::string indentedName(std::string_view path);

// Those that were given, or else the home's own, if it has one.
std::vector<std::string> configFiles(const Home& home, const DaemonOptions& daemon);

// Asks the manager for a node's credential, and saves it in the node's folder.
void enrolNode(WireClient& client, const std::string& name);

}  // namespace heddle::cli
