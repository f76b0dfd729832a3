#include "apps/heddle/json.hpp"

#include "actors/model/text.hpp"

namespace heddle::cli {
namespace {

Json timeOrNull(uint64_t time) {
  return time == 0 ? Json() : Json(time);
}

Json attemptJson(wire::Attempt::Reader attempt) {
  return {{"number", attempt.getNumber()},
          {"state", nameOf(attempt.getState())},
          {"started_ms", attempt.getStartedAt()},
          {"finished_ms", timeOrNull(attempt.getFinishedAt())},
          {"master", attempt.hasMaster() ? toJson(attempt.getMaster()) : Json()},
          {"diagnostics", str(attempt.getDiagnostics())}};
}

Json usageJson(wire::ContainerReport::Reader report) {
  const auto usage = report.getUsage();
  return {{"memory_bytes", report.hasExit() ? Json() : Json(usage.getMemoryBytes())},
          {"peak_memory_bytes", usage.getPeakBytes()},
          {"cpu_seconds", static_cast<double>(usage.getCpuMicros()) / 1e6}};
}

}  // namespace

std::string stateOf(wire::ContainerReport::Reader report) {
  return report.hasExit() ? "ended" : (report.getStartedAt() == 0 ? "granted" : "running");
}

Json toJson(wire::Resources::Reader size) {
  Json amounts{{"cores", static_cast<double>(size.getMilliCores()) / 1000},
               {"memory_mib", size.getMemoryMib()}};
  for (const auto named : size.getNamed()) {
    amounts.emplace(str(named.getName()), named.getAmount());
  }
  return amounts;
}

Json toJson(wire::AppReport::Reader app) {
  const auto tasks = app.getTasks();
  Json attempts = Json::array();
  for (const auto attempt : app.getAttempts()) {
    attempts.push_back(attemptJson(attempt));
  }
  return {{"id", AppId::from(app.getId()).text()},
          {"number", app.getId().getNumber()},
          {"name", str(app.getName())},
          {"state", nameOf(app.getState())},
          {"queue", str(app.getQueue())},
          {"user", str(app.getUser())},
          {"master", nameOf(app.getKind())},
          {"progress", app.getProgress()},
          {"submitted_ms", app.getSubmittedAt()},
          {"finished_ms", timeOrNull(app.getFinishedAt())},
          {"exit_code", isFinished(app) ? Json(app.getOutcome().getExitCode()) : Json()},
          {"diagnostics", str(app.getOutcome().getDiagnostics())},
          {"live_containers", app.getContainers()},
          {"tasks",
           {{"total", tasks.getTotal()},
            {"pending",
             tasks.getTotal() - tasks.getRunning() - tasks.getSucceeded() - tasks.getFailed()},
            {"running", tasks.getRunning()},
            {"succeeded", tasks.getSucceeded()},
            {"failed", tasks.getFailed()}}},
          {"attempts", attempts}};
}

Json toJson(wire::NodeReport::Reader node) {
  return {
      {"name", str(node.getSpec().getName())},
      {"state", nameOf(node.getState())},
      {"rack", str(node.getSpec().getRack())},
      {"label", str(node.getSpec().getLabel())},
      {"capacity", toJson(node.getSpec().getCapacity())},
      {"used", toJson(node.getUsed())},
      {"containers", node.getContainers()},
      {"limits", nameOf(node.getSpec().getEnforcement())},
      {"note", str(node.getNote())},
      {"drain", node.hasDrain() ? Json{{"deadline_ms", timeOrNull(node.getDrain().getDeadline())}}
                                : Json()}};
}

Json toJson(wire::ContainerReport::Reader report) {
  const Exit exit = Exit::from(report.getExit());
  return {{"id", ContainerId::of(report).text()},
          {"node", str(report.getContainer().getNode())},
          {"state", stateOf(report)},
          {"size", toJson(report.getContainer().getSize())},
          {"started_ms", timeOrNull(report.getStartedAt())},
          {"finished_ms", timeOrNull(report.getFinishedAt())},
          {"usage", report.hasUsage() ? usageJson(report) : Json()},
          {"gpus", strings(report.getGpus())},
          {"stuck", str(report.getStuck())},
          {"stderr_tail", std::string(view(report.getStderrTail()))},
          {"exit", report.hasExit() ? Json{{"reason", nameOf(exit.reason)},
                                           {"status", exit.status},
                                           {"diagnostics", exit.diagnostics}}
                                    : Json()}};
}

void printJson(Terminal& terminal, const Json& value) {
  terminal.print(value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n");
}

void printFacts(Terminal& terminal, const Json& facts, bool json) {
  if (json) {
    printJson(terminal, facts);
    return;
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& fact : facts.items()) {
    rows.push_back({fact.key(), fact.value().is_string() ? fact.value().get<std::string>()
                                                         : fact.value().dump()});
  }
  terminal.print(table(rows));
}

}  // namespace heddle::cli
