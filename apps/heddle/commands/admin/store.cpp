// `heddle admin backup`, `restore` and `inspect`.

#include <sys/stat.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "apps/heddle/commands/manager_program.hpp"
#include "apps/heddle/output/json.hpp"
#include "runtime/config/config.hpp"
#include "runtime/hadoop/config/load.hpp"
#include "runtime/os/accounts.hpp"
#include "runtime/os/process.hpp"
#include "runtime/store/backup/backup.hpp"

namespace heddle::cli {

int runBackup(Terminal& terminal, const Path& file) {
  for (const std::string& damage : backUpStore(StorePlace::lastUsed(Home::forClient()), file)) {
    terminal.notice(damage);
  }
  terminal.notice(fmt::format("backed up to {}; it holds the cluster's keys, so keep it private",
                              file.string()));
  return 0;
}

int runRestore(Terminal& terminal, const Path& file, const std::vector<std::string>& config) {
  const Home home = Home::own();
  home.create();
  if (struct stat folder{};
      stat(home.managerFolder().c_str(), &folder) == 0 && folder.st_uid != geteuid()) {
    throw Error("the manager could not use what you restored; run this as its user, {}",
                accountOf(folder.st_uid).name);
  }
  const StorePlace place =
      config.empty() ? StorePlace::lastUsed(home)
                     : StorePlace{home, EtcdSettings(loadConfig(config).settings->getEtcd())};
  if (PidFile::holder(home.pidFile("manager"))) {
    throw Error("the manager is running; stop it with 'heddle down', then restore");
  }
  const PidFile keepsManagerOut(home.pidFile("manager"), "a manager");
  const Restored restored = restoreStore(file, place, wallClockMs());
  for (const std::string& damage : restored.damage) {
    terminal.notice(damage);
  }
  if (!restored.formerStore.empty()) {
    terminal.notice("the former store is now in " + restored.formerStore.string());
  }
  terminal.notice(
      restored.held == 0
          ? "restored"
          : fmt::format("restored, with {} held; once a manager runs, use 'heddle admin "
                        "release' or 'heddle kill' on each",
                        counted(restored.held, "unfinished application")));
  return 0;
}

int runInspect(Terminal& terminal, const Path& file, bool json) {
  const StorePlace place = file.empty() ? StorePlace::lastUsed(Home::forClient()) : StorePlace{};
  const Inspection found = file.empty() ? inspectStore(place) : inspectStore(file);
  const Path path = !file.empty() ? file : (place.inEtcd() ? "etcd" : place.home.store());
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

}  // namespace heddle::cli
