#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include "actors/model/text.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/output/json.hpp"
#include "runtime/config/units.hpp"

namespace heddle::cli {
namespace {

std::string elapsedText(uint64_t from, uint64_t until) {
  const uint64_t end = until == 0 ? wallClockMs() : until;
  return from == 0 ? "-" : durationText(std::chrono::milliseconds(end - std::min(from, end)));
}

std::string progressText(wire::AppReport::Reader app) {
  const auto tasks = app.getTasks();
  if (app.getKind() != wire::MasterKind::BATCH) {
    return fmt::format("{:.0f}%", 100 * app.getProgress());
  }
  return fmt::format("{}/{}{}", tasks.getSucceeded() + tasks.getFailed(), tasks.getTotal(),
                     tasks.getStopped() > 0 ? fmt::format(", {} stopped", tasks.getStopped()) : "");
}

// Such as a stack trace. Only its first line is labelled.
void addLines(Rows& rows, std::string label, const std::string& text) {
  for (const auto line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    rows.push_back({std::exchange(label, ""), absl::StrReplaceAll(line, {{"\t", "  "}})});
  }
}

Rows describeApp(wire::AppReport::Reader app) {
  Rows rows{{"id", AppId::from(app.getId()).text()},
            {"name", str(app.getName())},
            {"state", nameOf(app.getState())},
            {"user", str(app.getUser())},
            {"queue", str(app.getQueue())},
            {"submitted", timeText(app.getSubmittedAt())},
            {"elapsed", elapsedText(app.getSubmittedAt(), app.getFinishedAt())}};
  if (app.getKind() == wire::MasterKind::BATCH) {
    const Json tasks = toJson(app)["tasks"];
    rows.push_back({"tasks", fmt::format("{} succeeded, {} failed, {} stopped, {} running, {} {}",
                                         tasks.value("succeeded", 0), tasks.value("failed", 0),
                                         tasks.value("stopped", 0), tasks.value("running", 0),
                                         tasks.value("pending", 0),
                                         isFinished(app) ? "never run" : "pending")});
  } else {
    rows.push_back({"progress", progressText(app)});
    rows.push_back({"containers", std::to_string(app.getContainers())});
  }
  for (const auto attempt : app.getAttempts()) {
    if (app.getKind() != wire::MasterKind::BATCH || app.getAttempts().size() > 1) {
      const std::string why = str(attempt.getDiagnostics());
      addLines(rows, fmt::format("attempt {}", attempt.getNumber()),
               nameOf(attempt.getState()) + (why.empty() ? "" : ": " + why));
    }
  }
  addLines(rows, "diagnostics", str(app.getOutcome().getDiagnostics()));
  if (app.getContact().hasLink()) {
    rows.push_back({"link", str(app.getContact().getLink())});
  }
  if (app.hasWarning()) {
    rows.push_back({"warning", str(app.getWarning())});
  }
  return rows;
}

Rows describeContainers(const std::vector<Report>& reports) {
  Rows rows{{"CONTAINER", "NODE", "STARTED", "ELAPSED", "MEMORY", "PEAK", "CPU", "GPUS", "STATE"}};
  for (const Report& report : reports) {
    const auto usage = report->getUsage();
    const bool measured = report->hasUsage();
    rows.push_back(
        {ContainerId::of(*report).text(), str(report->getContainer().getNode()),
         timeText(report->getStartedAt()),
         elapsedText(report->getStartedAt(), report->getFinishedAt()),
         measured && !report->hasExit() ? bytesText(usage.getMemoryBytes()) : "",
         measured ? fmt::format("{} of {}", bytesText(usage.getPeakBytes()),
                                memoryText(report->getContainer().getSize().getMemoryMib()))
                  : "",
         measured ? durationText(std::chrono::milliseconds(usage.getCpuMicros() / 1000)) : "",
         fmt::format("{}", fmt::join(strings(report->getGpus()), ",")),
         report->hasExit()    ? Exit::from(report->getExit()).text()
         : report->hasStuck() ? str(report->getStuck())
                              : stateOf(*report)});
  }
  return rows;
}

// The user's own gateway comes before the manager's.
Json hadoopConfDir(const Home& cluster) {
  for (const Home& home : {Home::own(), cluster}) {
    if (access(home.yarnSite().c_str(), R_OK) == 0) {
      return home.hadoopConf().string();
    }
  }
  return nullptr;
}

}  // namespace

std::string timeText(uint64_t ms) {
  return ms == 0 ? "-" : fmt::format("{:%F %T}", fmt::localtime(static_cast<time_t>(ms / 1000)));
}

int info(Terminal& terminal, bool json) {
  WireClient client;
  const Message reply = client.call([](Draft out) { out.setGetInfo(); });
  const auto cluster = reply->getInfo();
  const Json facts{
      {"version", HEDDLE_VERSION},
      {"protocol", wire::PROTOCOL_VERSION},
      {"home", client.home().root.string()},
      {"socket", client.home().socket().string()},
      {"address", str(cluster.getAddress())},
      {"leader", str(cluster.getLeader())},
      {"http_url", str(cluster.getHttpUrl())},
      {"hadoop_conf_dir", hadoopConfDir(client.home())},
      {"cluster_time", cluster.getClusterTime()},
      {"epoch", cluster.getEpoch()},
      {"unfinished_apps", cluster.getUnfinishedApps()},
      {"store", cluster.getStoreError().size() == 0 ? "ok" : str(cluster.getStoreError())}};
  printFacts(terminal, facts, json);
  return 0;
}

Rows appRows(const std::vector<AppReport>& apps) {
  Rows rows{{"ID", "STATE", "PROGRESS", "USER", "QUEUE", "SUBMITTED", "ELAPSED", "NAME"}};
  for (const AppReport& app : apps) {
    rows.push_back({std::to_string(app->getId().getNumber()), nameOf(app->getState()),
                    progressText(*app), str(app->getUser()), str(app->getQueue()),
                    timeText(app->getSubmittedAt()),
                    elapsedText(app->getSubmittedAt(), app->getFinishedAt()), str(app->getName())});
  }
  return rows;
}

int listApps(Terminal& terminal, bool json) {
  const auto apps = WireClient().apps();
  json ? printJson(terminal, toJson(apps)) : terminal.print(table(appRows(apps)));
  return 0;
}

int listNodes(Terminal& terminal, bool json) {
  auto nodes = WireClient().nodes();
  std::ranges::sort(nodes, [](const auto& a, const auto& b) {
    return strverscmp(a->getSpec().getName().cStr(), b->getSpec().getName().cStr()) < 0;
  });
  if (json) {
    printJson(terminal, toJson(nodes));
    return 0;
  }
  Rows rows{{"NODE", "STATE", "RACK", "CORES", "MEMORY", "CONTAINERS", "LIMITS", "LABEL", "OTHER",
             "NOTE"}};
  for (const auto& node : nodes) {
    const Resources used = Resources::from(node->getUsed());
    const Resources capacity = Resources::from(node->getSpec().getCapacity());
    std::vector<std::string> others;
    others.reserve(capacity.named.size());
    for (const auto& [name, amount] : capacity.named) {
      others.push_back(fmt::format("{} of {} {}", used.get(name), amount, name));
    }
    rows.push_back(
        {str(node->getSpec().getName()), nameOf(node->getState()), str(node->getSpec().getRack()),
         fmt::format("{} of {}", coresText(used.milliCores), coresText(capacity.milliCores)),
         fmt::format("{} of {}", memoryText(used.memoryMib), memoryText(capacity.memoryMib)),
         std::to_string(node->getContainers()), nameOf(node->getSpec().getEnforcement()),
         str(node->getSpec().getLabel()), fmt::format("{}", fmt::join(others, ", ")),
         str(node->getNote())});
  }
  terminal.print(table(rows));
  return 0;
}

int status(Terminal& terminal, const AppId& app, bool json, bool containers) {
  WireClient client;
  const AppReport report = client.status(app);
  auto reports = containers ? client.containers(app) : std::vector<Report>();
  client.addUsage(reports);
  if (json) {
    Json value = toJson(*report);
    if (containers) {
      value["containers"] = toJson(reports);
    }
    printJson(terminal, value);
  } else {
    Rows facts = describeApp(*report);
    for (const std::string& line : stderrTailOf(client, *report)) {
      addLines(facts, "stderr", line);
    }
    terminal.print(table(facts) + (containers ? "\n" + table(describeContainers(reports)) : ""));
  }
  return 0;
}

}  // namespace heddle::cli
