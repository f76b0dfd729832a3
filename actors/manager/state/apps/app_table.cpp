#include "actors/manager/state/apps/app_table.hpp"

#include <algorithm>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/policy/commands/secrets.hpp"

namespace heddle::manager {
namespace {

constexpr size_t kAttemptsKept = 5;

AppEvent conclusionOf(const Outcome& outcome) {
  switch (outcome->getState()) {
    case AppState::SUCCEEDED: return AppEvent::kSucceeded;
    case AppState::KILLED: return AppEvent::kKilled;
    default: return AppEvent::kFailed;
  }
}

}  // namespace

bool AppTable::load(wire::Record::Reader record) {
  // Records come in the order of their keys, so the latest application has the highest number.
  if (record.isApp()) {
    insert(StoredApp::from(record.getApp())).progress = record.getApp().getReport().getProgress();
  } else if (record.isSpec() && !apps_.empty()) {
    apps_.rbegin()->second.spec = Owned<wire::AppSpec>(record.getSpec());
    tied_.add(apps_.rbegin()->second);
    apps_.rbegin()->second.sizing.setAsked(record.getSpec());
    if (record.getSpec().getMaster().isBatch()) {
      apps_.rbegin()->second.tasks.load(record.getSpec());
    }
  } else if (record.isTask() && !apps_.empty()) {
    apps_.rbegin()->second.tasks.load(record.getTask());
  } else if (record.isTrimmedHistory()) {
    trimmed_.load(record.getTrimmedHistory());
  } else {
    return false;
  }
  return true;
}

App& AppTable::insert(StoredApp stored) {
  const uint32_t number = stored.id.number;
  App& app = apps_.emplace(number, App{std::move(stored)}).first->second;
  app.version = uint64_t{journal_.epoch()} << ContainerId::kSequenceBits;
  app.httpUrl = httpUrl_;
  bySubmission_.try_emplace({app.user, app.submitKey}, number);
  if (app.finished()) {
    addToHistory(app);
  } else {
    unfinished_.insert(number);
    unfinishedCounts_.add(app.queue, app.user, 1);
  }
  return app;
}

void AppTable::addToHistory(const App& app) {
  history_.add(app);
  inHistory_.add(app.state);
  everInHistory_.add(app);
}

const App* AppTable::find(const AppId& id) const {
  const auto found = apps_.find(id.number);
  return found != apps_.end() && found->second.id == id ? &found->second : nullptr;
}

const App* AppTable::findByKey(const std::string& user, std::string_view key) const {
  const auto found = bySubmission_.find({user, key});
  return found != bySubmission_.end() ? &apps_.at(found->second) : nullptr;
}

const App* AppTable::findSubmitted(const std::string& user, wire::Submit::Reader request) const {
  if (const App* app = findByKey(user, view(request.getKey()))) {
    return app;
  }
  const App* reserved = find(AppId::from(request.getReserved()));
  return reserved != nullptr && reserved->user == user ? reserved : nullptr;
}

const App& AppTable::lookUp(const AppId& id, const std::string& asker) const {
  const auto found = apps_.find(id.number);
  const uint64_t time = id.clusterTime;
  if (found != apps_.end() &&
      (time == 0 || time == found->second.id.clusterTime || time == found->second.submittedIn)) {
    return found->second;
  }
  if (found != apps_.end() || !ids_.wasIssued(id)) {
    throw Error(ErrorCode::kNotFound, "there is no application {}; 'heddle apps' lists them",
                id.text());
  }
  if (ids_.isReserved(id.number)) {
    throw Error(ErrorCode::kNotFound, "application {} has yet to be submitted", id.number);
  }
  if (const std::string why = trimmed_.explain(asker, id.number); !why.empty()) {
    throw Error(ErrorCode::kNotFound, "application {} has been pruned: {}", id.number, why);
  }
  throw Error(ErrorCode::kNotFound,
              "application {} finished too long ago; its history has been pruned", id.number);
}

void AppTable::summarise(wire::Overview::Builder out) const {
  CountsBy<AppState> byState = inHistory_;
  AppTallies tallies = everInHistory_;
  for (const uint32_t number : unfinished_) {
    const App& app = apps_.at(number);
    byState.add(app.state);
    tallies.add(app);
  }
  tallies.write(out);
  out.setApps(byState.all());
  out.setAppsSubmitted(submitted_);
  out.setAppsFinished(finished_.all());
  out.setTasksFinished(tasksFinished_.all());
}

void AppTable::readResults(const App& app, uint32_t from, PageReader use) {
  journal_.read(keys::result(app.id.number, from), keys::endOf(keys::results(app.id.number)),
                std::move(use));
}

void AppTable::readResults(uint32_t app, const ResultIndex::Span& span, PageReader use) {
  journal_.read(keys::result(app, span.from), keys::result(app, span.until), std::move(use));
}

void AppTable::readResultSpans(uint32_t app, bool unsuccessful, uint32_t firstBlock,
                               uint32_t lastBlock, PageReader use) {
  ResultIndex::read(journal_, app, unsuccessful, firstBlock, lastBlock, std::move(use));
}

void AppTable::readPastSpec(const App& app, PageReader use) {
  const std::string key = keys::pastSpec(app.id.number);
  journal_.read(key, keys::after(key), std::move(use));
}

void AppTable::readInputLines(const App& app, uint32_t from, PageReader use) {
  journal_.readLines(keys::input(app.user, app.submitKey), from, std::move(use));
}

const App& AppTable::add(const AppId& id, const std::string& user, const std::string& submitKey,
                         const Owned<wire::AppSpec>& spec, Prerequisites prerequisites) {
  StoredApp stored;
  stored.id = id;
  stored.submittedIn = id.clusterTime;
  stored.submitKey = submitKey;
  stored.name = str(spec->getName());
  stored.user = user;
  stored.queue = str(spec->getQueue());
  stored.kind = static_cast<MasterKind>(spec->getMaster().which());
  stored.type = str(spec->getType());
  if (spec->hasSettingNames()) {
    stored.settingNames = Owned<wire::SettingNames>(spec->getSettingNames());
  }
  stored.label = str(spec->getConstraints().getLabel());
  stored.workerLabel = str(spec->getWorkerLabel());
  if (spec->hasAccess()) {
    stored.access = Owned<wire::AppAccess>(spec->getAccess());
  }
  stored.tags = strings(spec->getTags());
  stored.rerunOf = spec->getRerunOf().getNumber();
  const auto earlier = apps_.find(stored.rerunOf);
  stored.series = earlier != apps_.end() && earlier->second.series != 0 ? earlier->second.series
                                                                        : stored.rerunOf;
  stored.hasTerminal = spec->getCommand().hasTerminal();
  stored.priority = spec->getPriority();
  stored.submittedAt = clock_.now();
  if (spec->getLifetimeMs() != 0) {
    stored.expiresAt = clock_.bounds().latest + spec->getLifetimeMs();
  }
  if (!prerequisites.met()) {
    stored.prerequisites.edit() = std::move(prerequisites);
  }
  stored.spec = spec;
  stored.sizing.setAsked(*spec);
  if (spec->getMaster().isBatch()) {
    stored.tasks = TaskTable(*spec);
  }
  // The results of some tasks join those of the rest, so all must come from one image.
  if (earlier != apps_.end() && stored.tasks.isPart()) {
    stored.images = earlier->second.images.forRerunWith(view(spec->getCommand().getImage()));
  }
  for (const std::string& input : keys::inputsOf(*spec, user, submitKey)) {
    journal_.keepInput(input);
  }
  journal_.put(keys::spec(id.number), [&](auto out) { out.setSpec(*spec); });
  ++submitted_;
  const App& app = insert(std::move(stored));
  tied_.add(app);
  edit(app);
  return app;
}

void AppTable::move(const App& app, const std::string& queue) {
  unfinishedCounts_.add(app.queue, app.user, -1);
  auto& stays = edit(app).formerQueues;
  const uint64_t latestMove = stays.empty() ? 0 : stays.back().until;
  stays.push_back({app.queue, std::max(clock_.bounds().earliest, latestMove)});
  if (stays.size() > limits::kMovesKept) {
    stays.erase(stays.begin());
  }
  edit(app).queue = queue;
  unfinishedCounts_.add(app.queue, app.user, 1);
}

void AppTable::prioritise(const App& app, int32_t priority, bool passesUsers) {
  edit(app).priority = priority;
  edit(app).passesUsers = passesUsers;
}

void AppTable::changeSpec(const App& app, const Owned<wire::AppSpec>& spec) {
  tied_.remove(app);
  const uint64_t lifetimeMs = spec->getLifetimeMs();
  edit(app).expiresAt = lifetimeMs == 0 ? 0 : app.lifetimeBeganAt() + lifetimeMs;
  edit(app).spec = spec;
  tied_.add(app);
  edit(app).sizing.setAsked(*spec);
  if (spec->getMaster().isBatch()) {
    edit(app).tasks.changeSpec(*spec);
  }
  journal_.put(keys::spec(app.id.number), [&](auto out) { out.setSpec(*spec); });
}

void AppTable::setContact(const App& app, Owned<wire::Contact> contact) {
  edit(app).contact = std::move(contact);
}

void AppTable::addImage(const App& app, wire::ResolvedImage::Reader image) {
  edit(app).images.add(str(image.getName()), str(image.getDigest()));
}

void AppTable::stopAwaiting(const App& app, uint32_t ended) {
  edit(app).prerequisites.edit().awaited.erase(ended);
}

void AppTable::startWork(const App& app) {
  apply(app, AppEvent::kWorkStarted);
  if (app.startedAt == 0) {
    edit(app).startedAt = clock_.now();
  }
}

bool AppTable::decide(const App& app, const Outcome& outcome) {
  if (!apply(app, AppEvent::kDecided)) {
    return false;
  }
  edit(app).outcome = outcome;
  return true;
}

void AppTable::conclude(const App& app) {
  tied_.remove(app);
  StoredApp& stored = edit(app);
  tasksFinished_.add(wire::TaskState::STOPPED, std::ssize(app.tasks.open()));
  stored.tasks.stopOpen(journal_, app.id.number);
  apply(app, conclusionOf(app.outcome));
  stored.finishedAt = clock_.bounds().latest;
  if (app.state == AppState::SUCCEEDED) {
    setProgress(app, 1);
  }
  auto inputs = keys::inputsOf(*app.spec, app.user, app.submitKey);
  stored.keepsInput = app.tasks.results() < app.tasks.total() &&
                      inputs.erase(keys::input(app.user, app.submitKey)) > 0;
  if (app.keepsInput) {
    stored.keptInputBytes =
        std::min<uint64_t>(app.spec->getMaster().getBatch().getInputBytes(), limits::kInputBytes);
  }
  for (const std::string& input : inputs) {
    journal_.eraseInput(input);
  }
  journal_.put(keys::pastSpec(app.id.number),
               [&](auto out) { out.setSpec(*withoutSecrets(app.spec)); });
  stored.spec = {};
  own(app).containers.clear();
  journal_.erasePrefix(keys::work(app.id.number));
  unfinished_.erase(app.id.number);
  unfinishedCounts_.add(app.queue, app.user, -1);
  addToHistory(app);
  finished_.add(app.state);
}

void AppTable::prune(wire::Config::Reader config) {
  const uint64_t now = clock_.bounds().certain;
  while (const auto expired = history_.takeExpired(config, now)) {
    const uint32_t number = expired->number;
    const App& app = apps_.at(number);
    if (expired->limit != nullptr) {
      trimmed_.add(app.user, number, expired->limit, now);
    }
    std::erase(unsaved_, &app);
    std::erase(changed_, &app);
    inHistory_.add(app.state, -1);
    bySubmission_.erase({app.user, app.submitKey});
    if (app.keepsInput) {
      journal_.eraseInput(keys::input(app.user, app.submitKey));
    }
    apps_.erase(number);
    journal_.erase(keys::app(number));
    journal_.erasePrefix(keys::history(number));
  }
  trimmed_.save(uint64_t{config.getHistory().getAgeSeconds()} * 1000, now);
}

void AppTable::startAttempt(const App& app, AttemptState first) {
  StoredApp& stored = edit(app);
  stored.attempts.push_back(
      {app.attempts.empty() ? 1 : app.attempt().number + 1, first, clock_.now()});
  if (app.attempts.size() > kAttemptsKept) {
    stored.attempts.erase(stored.attempts.begin());
  }
  stored.contact = {};
}

void AppTable::placeMaster(const App& app, wire::Container::Reader container) {
  apply(app, AttemptEvent::kMasterPlaced);
  edit(app).attempts.back().master = startedReport(container, clock_.now());
}

void AppTable::recordMasterEnd(const App& app, wire::ContainerReport::Reader ended) {
  const ContainerId id = ContainerId::of(ended);
  for (size_t index = 0; index < app.attempts.size(); ++index) {
    if (app.attempts[index].runsIn(id)) {
      // Anyone may read an attempt, and only the owner its output.
      edit(app).attempts[index].master =
          Report(ended).with([](auto out) { out.disownStderrTail(); });
    }
  }
}

bool AppTable::endAttempt(const App& app, bool atFault, const std::string& diagnostics) {
  if (!apply(app, AttemptEvent::kEnded)) {
    return false;
  }
  StoredApp& stored = edit(app);
  stored.attempts.back().finishedAt = clock_.now();
  stored.attempts.back().diagnostics = diagnostics;
  const uint64_t windowMs = app.spec->getFailureWindowMs();
  if (atFault && windowMs > 0) {
    // While the clock is in doubt, a failure is forgiven too soon rather than too late.
    const auto time = clock_.bounds();
    std::erase_if(stored.failedAt, [&](uint64_t at) { return at + windowMs <= time.latest; });
    stored.failedAt.push_back(time.earliest);
    stored.failedAttempts = static_cast<uint32_t>(stored.failedAt.size());
  } else if (atFault) {
    ++stored.failedAttempts;
  }
  return true;
}

void AppTable::recordTask(const App& app, wire::Task::Reader task) {
  if (edit(app).tasks.record(journal_, app.id.number, task)) {
    tasksFinished_.add(task.getState());
  } else {
    startWork(app);
  }
}

void AppTable::countEnd(const App& app, wire::ContainerReport::Reader ended) {
  StoredApp& stored = edit(app);
  ++stored.containersEnded;
  stored.consumedByEnded.addEnded(ended);
  if (ended.getExit().getReason() == wire::ExitReason::PREEMPTED) {
    stored.lostToPreemption.edit().add(ended);
  }
  stored.preempted += ended.getExit().getReason() == wire::ExitReason::PREEMPTED ? 1 : 0;
  if (app.kind == MasterKind::BATCH || ended.getContainer().getHoldsMaster()) {
    stored.sizing.addRun(ended);
  }
}

void AppTable::setProgress(const App& app, float progress) {
  own(app).progress = progress;
  markChanged(app);
}

void AppTable::markChanged(const App& app) {
  ++own(app).version;
  if (!std::exchange(own(app).changed, true)) {
    changed_.push_back(&app);
  }
}

StoredApp& AppTable::edit(const App& app) {
  markChanged(app);
  if (!std::exchange(own(app).unsaved, true)) {
    unsaved_.push_back(&app);
  }
  return own(app);
}

bool AppTable::apply(const App& app, AppEvent event) {
  AppState state = app.state;
  if (!advance(kAppTransitions, state, event)) {
    return false;
  }
  edit(app).state = state;
  return true;
}

bool AppTable::apply(const App& app, AttemptEvent event) {
  AttemptState state = app.attempt().state;
  if (!advance(kAttemptTransitions, state, event)) {
    return false;
  }
  edit(app).attempts.back().state = state;
  return true;
}

void AppTable::writeUnsaved() {
  for (const App* app : std::exchange(unsaved_, {})) {
    own(*app).unsaved = false;
    own(*app).tasks.writeIndex(journal_, app->id.number);
    journal_.put(keys::app(app->id.number),
                 [&](auto out) { app->write(out.initApp(), clock_.now()); });
  }
}

std::vector<const App*> AppTable::takeChanged() {
  for (const App* app : changed_) {
    own(*app).changed = false;
  }
  return std::exchange(changed_, {});
}

}  // namespace heddle::manager
