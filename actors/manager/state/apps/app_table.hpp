#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "actors/manager/state/apps/app_ids.hpp"
#include "actors/manager/state/apps/app_tallies.hpp"
#include "actors/manager/state/apps/history.hpp"
#include "actors/manager/state/apps/tied_apps.hpp"
#include "actors/manager/state/apps/trimmed_history.hpp"
#include "actors/manager/state/counts_by.hpp"
#include "actors/policy/routing.hpp"

namespace heddle::manager {

// Every application, from its submission until its history is pruned. Rows are handed out as const,
// and each operation that changes a StoredApp also stores it.
class AppTable {
public:
  AppTable(Journal& journal, const Clock& clock, const AppIds& ids, std::string httpUrl)
      : journal_(journal), clock_(clock), ids_(ids), httpUrl_(std::move(httpUrl)) {}

  // An application's record, the spec or an open task that follows it, or a note of trimmed
  // history. False for any other.
  bool load(wire::Record::Reader record);

  [[nodiscard]] const std::map<uint32_t, App>& all() const { return apps_; }  // By number.
  [[nodiscard]] const std::set<uint32_t>& unfinished() const { return unfinished_; }
  [[nodiscard]] const AppCounts& unfinishedCounts() const { return unfinishedCounts_; }
  [[nodiscard]] const TiedApps& tied() const { return tied_; }
  [[nodiscard]] const App* find(const AppId& id) const;
  [[nodiscard]] const App* findByKey(const std::string& user, std::string_view key) const;
  // What an earlier copy of this request made, if there was one.
  [[nodiscard]] const App* findSubmitted(const std::string& user,
                                         wire::Submit::Reader request) const;
  // By an id or a number that a user gave. Throws Error if there is none.
  [[nodiscard]] const App& lookUp(const AppId& id, const std::string& asker = {}) const;
  void summarise(wire::Overview::Builder out) const;

  // These read the store.
  void readResults(const App& app, uint32_t from, PageReader use);
  void readResults(uint32_t app, const ResultIndex::Span& span, PageReader use);
  void readResultSpans(uint32_t app, bool unsuccessful, uint32_t firstBlock, uint32_t lastBlock,
                       PageReader use);
  // Of a finished application. The page is empty if it was stored with none.
  void readPastSpec(const App& app, PageReader use);
  void readInputLines(const App& app, uint32_t from, PageReader use);

  // An application. Those that return bool do nothing in a state where they make no sense.
  const App& add(const AppId& id, const std::string& user, const std::string& submitKey,
                 const Owned<wire::AppSpec>& spec, Prerequisites prerequisites);
  void move(const App& app, const std::string& queue);  // Only for ContainerTable::moveApp.
  void prioritise(const App& app, int32_t priority, bool passesUsers);
  void changeSpec(const App& app, const Owned<wire::AppSpec>& spec);
  void setContact(const App& app, Owned<wire::Contact> contact);
  void addImage(const App& app, wire::ResolvedImage::Reader image);
  void stopAwaiting(const App& app, uint32_t ended);
  void reachBeginTime(const App& app) { edit(app).prerequisites.edit().beginAt = 0; }
  bool release(const App& app) { return apply(app, AppEvent::kReleased); }
  void startWork(const App& app);
  void returnToPending(const App& app) { apply(app, AppEvent::kRetried); }
  bool decide(const App& app, const Outcome& outcome);
  // Stops its open tasks, erases its inputs, and moves its spec to the history without its secrets.
  // Its lines stay with the history if some are in no result.
  void conclude(const App& app);
  // Erases finished applications that are past the retention.
  void prune(wire::Config::Reader config);

  // Its attempts.
  void startAttempt(const App& app, AttemptState first);
  void placeMaster(const App& app, wire::Container::Reader container);
  void registerMaster(const App& app) { apply(app, AttemptEvent::kRegistered); }
  // Does nothing unless the container held an attempt's master.
  void recordMasterEnd(const App& app, wire::ContainerReport::Reader ended);
  bool endAttempt(const App& app, bool atFault, const std::string& diagnostics);

  // Its work.
  void recordTask(const App& app, wire::Task::Reader task);
  void countEnd(const App& app, wire::ContainerReport::Reader ended);

  // What a restart may lose.
  static MasterLink& masterOf(const App& app) { return own(app).master; }
  static AppContainers& containersOf(const App& app) { return own(app).containers.edit(); }
  void setProgress(const App& app, float progress);
  void markChanged(const App& app);

  // Once a turn, so that many changes to one application cost one write, and one answer.
  void writeUnsaved();
  std::vector<const App*> takeChanged();

private:
  // Every App is a row of this table, and is const only to others.
  static App& own(const App& app) { return const_cast<App&>(app); }
  // The one way to change what is stored.
  StoredApp& edit(const App& app);
  bool apply(const App& app, AppEvent event);
  bool apply(const App& app, AttemptEvent event);
  App& insert(StoredApp stored);
  void addToHistory(const App& app);

  Journal& journal_;
  const Clock& clock_;
  const AppIds& ids_;
  const std::string httpUrl_;
  std::map<uint32_t, App> apps_;
  // By user and key, which are the row's own texts.
  absl::btree_map<std::pair<std::string_view, std::string_view>, uint32_t> bySubmission_;
  std::set<uint32_t> unfinished_;
  AppCounts unfinishedCounts_;
  TiedApps tied_;
  History history_;
  TrimmedHistory trimmed_{journal_};
  std::vector<const App*> unsaved_;  // Exactly those with the flag of this name.
  std::vector<const App*> changed_;  // Likewise.

  // For the overview. All but the first count from this manager's start.
  CountsBy<AppState> inHistory_;
  AppTallies everInHistory_;
  uint64_t submitted_ = 0;
  CountsBy<AppState> finished_;
  CountsBy<wire::TaskState> tasksFinished_;
};

}  // namespace heddle::manager
