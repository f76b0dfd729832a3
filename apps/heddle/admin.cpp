#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/commands.hpp"
#include "apps/heddle/json.hpp"
#include "runtime/exec/process.hpp"
#include "runtime/store/backup.hpp"

namespace heddle::cli {

int backUp(Terminal& terminal, const Path& file) {
  backUpStore(Home::forClient().store(), file);
  terminal.notice(fmt::format("backed up to {}; it holds the cluster's keys, so keep it private",
                              file.string()));
  return 0;
}

int restore(Terminal& terminal, const Path& file) {
  const Home home = Home::own();
  home.create();
  if (PidFile::holder(home.pidFile("manager"))) {
    throw Error("the manager is running; stop it with 'heddle down', then restore");
  }
  const PidFile keepsManagerOut(home.pidFile("manager"), "a manager");
  const Restored restored = restoreStore(file, home.store(), wallClockMs());
  if (!restored.formerStore.empty()) {
    terminal.notice("the former store is now in " + restored.formerStore.string());
  }
  terminal.notice(restored.held == 0
                      ? "restored"
                      : fmt::format("restored, with {} held; after 'heddle up', use 'heddle admin "
                                    "release' or 'heddle kill' on each",
                                    counted(restored.held, "unfinished application")));
  return 0;
}

int inspect(Terminal& terminal, const Path& file, bool json) {
  const Path path = file.empty() ? Home::forClient().store() : file;
  const Inspection found = inspectStore(path);
  Json facts{{"file", path.string()}, {"format", found.format}, {"epoch", found.epoch}};
  for (const auto& [kind, count] : found.records) {
    facts[kind + "_records"] = count;
  }
  facts["damaged"] = found.damage.size();
  printFacts(terminal, facts, json);
  for (const std::string& damage : found.damage) {
    terminal.notice(damage);
  }
  return found.damage.empty() ? 0 : 1;
}

int release(Terminal& terminal, const AppId& app) {
  Client client;
  if (const auto state = client.status(app)->getState(); state != wire::AppState::HELD) {
    throw Error("application {} is {}, not held", app.number, nameOf(state));
  }
  client.call([&](Draft out) { app.write(out.initReleaseApp()); });
  terminal.notice(fmt::format("application {} was released", app.number));
  return 0;
}

int drain(Terminal& terminal, const DrainOptions& options) {
  const Message reply = Client().call([&](Draft out) {
    auto request = out.initDrainNode();
    request.setNode(options.node);
    request.setDeadlineMs(options.deadline.count());
    request.setReason(options.reason);
    request.setWait(options.wait);
  });
  const auto node = reply->getNode();
  if (!node.hasDrain()) {
    throw Error("{} was resumed before it had drained", options.node);
  }
  terminal.notice(fmt::format("{} is {}, with {} ({}); 'heddle admin resume {}' undoes that",
                              options.node, nameOf(node.getState()),
                              counted(node.getContainers(), "container"), view(node.getNote()),
                              options.node));
  return 0;
}

int resume(Terminal& terminal, const std::string& node) {
  const Message reply = Client().call([&](Draft out) { out.setResumeNode(node); });
  const auto note = view(reply->getNode().getNote());
  terminal.notice(fmt::format("{} is {}{}{}", node, nameOf(reply->getNode().getState()),
                              note.empty() ? "" : ": ", note));
  return 0;
}

}  // namespace heddle::cli
