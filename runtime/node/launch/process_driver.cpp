#include "runtime/node/launch/process_driver.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>
#include <utility>

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/node/container/life.hpp"
#include "actors/node/container/scratch_check.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/node/files/scratch_counter.hpp"
#include "runtime/node/files/staging.hpp"
#include "runtime/node/health/disk_room.hpp"
#include "runtime/node/health/disks.hpp"
#include "runtime/node/launch/container_start.hpp"
#include "runtime/node/launch/output_files.hpp"
#include "runtime/node/launch/signal_receivers.hpp"
#include "runtime/node/launch/subprocess.hpp"
#include "runtime/node/logs/capture.hpp"
#include "runtime/node/logs/pipe_readers.hpp"
#include "runtime/node/logs/stdin_pipe.hpp"

namespace heddle {
namespace {

// Fast writers could fill a disk with less free than this before their usual first look at it.
constexpr uint64_t kQuicklyFilledBytes = 1024 * limits::kMib;
constexpr std::chrono::milliseconds kEarlyDiskLook{10};
// A command that fails this soon after its disk was full may have failed of that.
constexpr std::chrono::seconds kFullDiskAftermath{1};

class ProcessDriver final : public node::ContainerDriver {
public:
  ProcessDriver(wire::Launch::Reader launch, ShepherdContext& context)
      : launch_(launch),
        container_(launch.getGrant().getContainer()),
        context_(context),
        life_(*this, launch, *context.settings, wallClockMs()) {}
  ~ProcessDriver() noexcept override = default;

  Report run() {
    life_.begin();
    while (reap()) {
      waitForEvents();
    }
    return life_.report();
  }

private:
  // False once the container has ended.
  bool reap() {
    if (life_.ended()) {
      return false;
    }
    int status = 0;
    rusage used{};
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0) {
      reaped_.add(used);
      if (pid == firstProcess_) {
        onFirstProcessEnded(exitFromWaitStatus(status));
      }
    }
    if (pid < 0) {  // There are no children at all.
      if (firstProcess_ != 0) {
        onFirstProcessEnded(Exit::imposed(wire::ExitReason::LOST, "its first process vanished"));
      }
      life_.onProcessesGone();
    }
    return !life_.ended();
  }

  void onFirstProcessEnded(Exit exit) {
    firstProcess_ = 0;
    if (stager_) {
      exit.diagnostics = stager_->problem(exit);
      stager_.reset();
    } else if (exit.reason == wire::ExitReason::EXITED && !exit.succeeded() &&
               metOthersFullDisk()) {
      exit = node::lostToFullDisk(exit);
    }
    life_.onFirstProcessEnded(std::move(exit));
  }

  // The files that filled it have gone, so the container's life cannot find that out. A short
  // task on a roomy disk is spared the search.
  [[nodiscard]] bool metOthersFullDisk() const {
    return (startedOnTightDisk_ || now() > life_.begunAt() + kFullDiskAftermath) &&
           context_.diskBoard.wasFilledByOther(
               context_.folder.work(), user_->uid,
               std::max(life_.begunAt(), now() - kFullDiskAftermath));
  }

  void noteIfItsUserFilledDisk() {
    const node::DiskSpace disk = diskSpace(Disk::kWork);
    if (disk.size.bytes == 0 || disk.free.bytes >= limits::kMib) {
      return;
    }
    const auto notes = scratchNotes();
    if (const uint64_t most = node::scratchThatCanGiveWay(notes, disk);
        most > 0 && most == node::scratchOfOwnUser(notes, disk.scarcest())) {
      context_.diskRow.noteFilledDisk(now());
    }
  }

  void waitForEvents() {
    enum Source : uint8_t { kOut, kErr, kChildren, kKeeper, kAlarm, kOffers };
    std::array<pollfd, 6> sources{{{out_->source(), POLLIN, 0},
                                   {err_->source(), POLLIN, 0},
                                   {context_.childSignals, POLLIN, 0},
                                   {keeperAlive_ ? kKeeperSocket : -1, POLLIN, 0},
                                   {limited_ ? context_.isolator.alarm() : -1, POLLIN, 0},
                                   {in_ ? in_->listener() : -1, POLLIN, 0}}};
    poll(sources.data(), sources.size(),
         pollTimeUntil(std::min({life_.nextTimer(), earlyDiskLook_, nextSave_})));
    const auto ready = [&](Source source) { return sources.at(source).revents != 0; };
    if (ready(kAlarm)) {
      life_.onLimitAlarm();
    }
    for (const auto& [source, capture] : {std::pair(kOut, &*out_), std::pair(kErr, &*err_)}) {
      if (ready(source) && capture->pump()) {
        life_.onOutput();
      }
    }
    if (ready(kOffers)) {
      in_->receiveOffer(
          [this](wire::OfferStdin::Reader offer) { return life_.onStdinOffer(offer); });
    }
    if (signalfd_siginfo info{}; ready(kChildren)) {
      std::ignore = read(context_.childSignals, &info, sizeof(info));
    }
    // Reaping comes first, so that a command which ended before the order keeps its result.
    if (ready(kKeeper) && reap()) {
      receiveOrder();
    }
    if (earlyDiskLook_ != node::kNever && now() >= earlyDiskLook_) {
      earlyDiskLook_ = node::kNever;
      life_.onDiskAlarm();
    }
    if (outputLacksRoom() && (nextSave_ == node::kNever || now() >= nextSave_)) {
      retrySaving();
      life_.onOutput();
    }
    life_.onTimer();
  }

  [[nodiscard]] bool outputLacksRoom() const {
    return out_ && err_ && (out_->lacksRoom() || err_->lacksRoom());
  }

  void retrySaving() {
    lacksRoomSince_ = std::min(lacksRoomSince_, now());
    const bool isLast = !mayYetHaveRoom(context_.folder.logs(), *context_.settings,
                                        context_.diskBoard, now() - lacksRoomSince_);
    makeRoom(Disk::kLogs);
    out_->retry(isLast);
    err_->retry(isLast);
    if (outputLacksRoom()) {
      nextSave_ = now() + kRoomLookPause;
    } else {
      nextSave_ = lacksRoomSince_ = node::kNever;
    }
  }

  void receiveOrder() {
    if (const auto order = readFrame(kKeeperSocket)) {
      life_.onOrder(**order);
    } else {
      keeperAlive_ = false;
      life_.onKeeperLost();
    }
  }

  [[nodiscard]] node::Instant now() const override { return std::chrono::steady_clock::now(); }

  void tellKeeper(const Message& message) override {
    std::ignore = writeFrame(kKeeperSocket, message);
  }

  AccountKind findAccount() override {
    const std::string name = str(container_.getUser());
    user_ = name == ownAccount().name ? ownAccount() : heddle::findAccount(name);
    if (!user_) {
      return AccountKind::kMissing;
    }
    return user_->isSystem() ? AccountKind::kSystem : AccountKind::kPerson;
  }

  Streams prepare() override {
    auto& folder = context_.privateFolder;
    if (!folder || folder->owner() != user_->uid || !std::filesystem::exists(folder->path())) {
      ensureWorkFolder(context_.folder.work());
      folder.emplace(context_.folder.work(), *user_);
    }
    const Path logs = context_.folder.logs();
    context_.diskRow.begin(container_, user_->uid, launch_.getCommand().getAwaitsReader());
    out_.emplace(LogFile(logs, container_, wire::Stream::OUT));
    err_.emplace(LogFile(logs, container_, wire::Stream::ERR));
    spec_.emplace(ProcessSpec{containerCommand(launch_, *user_, folder->path(), context_.mark),
                              *user_, out_->inlet(), err_->inlet()});
    if (spec_->command.stdinSource != wire::StdinSource::NONE) {
      in_.emplace(stdinSocket(logs, container_));
    }
    return {*out_, *err_, in_ ? &*in_ : nullptr};
  }

  void applyLimits(const node::ContainerLimits& wanted) override {
    spec_->cgroup = context_.isolator.open(wanted);
    limited_ = true;
    reaped_ = {};
  }

  void stage() override {
    stager_.emplace([this] {
      close(kKeeperSocket);
      unblockSignals();
      stageFiles(
          {context_.folder, *context_.settings, launch_, *spec_, context_.privateFolder->path()});
    });
    firstProcess_ = stager_->pid();
  }

  std::optional<Exit> start() override {
    spec_->in = in_ ? in_->outlet() : -1;
    if (const Command& command = spec_->command;
        !command.stdoutFile.empty() || !command.stderrFile.empty() || command.mergesStreams) {
      spec_->files = &files_.emplace(command);
    }
    const auto process = startProcess(*spec_);
    if (files_) {
      files_->collect();
      err_->takeTailFrom([this] { return endOfRedirectedStderr(); });
    }
    out_->closeInlet();
    err_->closeInlet();
    if (const auto* failure = std::get_if<StartFailure>(&process)) {
      return explainStartFailure(*failure, *spec_, view(container_.getNode()));
    }
    firstProcess_ = std::get<pid_t>(process);
    if (context_.diskBoard.freeBytes() < kQuicklyFilledBytes) {
      earlyDiskLook_ = now() + kEarlyDiskLook;
      startedOnTightDisk_ = true;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string endOfRedirectedStderr() const {
    const bool joinsLog = spec_->command.mergesStreams && spec_->command.stdoutFile.empty();
    return joinsLog ? std::string(out_->lastLines()) : files_->endOfStderr();
  }

  [[nodiscard]] std::string nameOfStream(int stream, const Capture& log) const {
    const std::string file = files_ ? files_->nameOf(stream) : "";
    return file.empty() ? log.pipeName() : file;
  }

  [[nodiscard]] std::vector<node::ProcessInfo> processes() const override {
    return describeProcesses(descendantsOf(getpid()));
  }

  [[nodiscard]] std::vector<node::OutputWriter> outputWriters() const override {
    const StandardPipes pipes{in_ ? in_->name() : "", nameOfStream(STDOUT_FILENO, *out_),
                              nameOfStream(STDERR_FILENO, *err_)};
    const auto pids = descendantsOf(getpid());
    const auto filters = outputFiltersAmong(pids, pipes);
    std::vector<node::OutputWriter> writers;
    for (const pid_t pid : pids) {
      if (filters.contains(pid) || holdsOutput(pid, pipes)) {
        writers.push_back({{pid, processName(pid)}, filters.contains(pid)});
      }
    }
    return writers;
  }

  void signal(Signal kind, const std::set<int>& spared) override {
    if (kind == Signal::kKill && spared.empty() && limited_) {
      context_.isolator.forbidForks();
    }
    for (const pid_t pid : descendantsOf(getpid(), spared)) {
      if (kind == Signal::kKill) {
        kill(pid, SIGKILL);
      } else {
        kill(pid, SIGTERM);
        kill(pid, SIGCONT);  // A stopped process would not act on it.
      }
    }
  }

  void notify(int number) override {
    for (const pid_t pid : receiversOf(number, descendantsOf(getpid()))) {
      kill(pid, number);
    }
  }

  node::Measurement measure() override { return context_.isolator.measure(reaped_); }

  void publishUsage(const Report& report) override {
    overwrite(usageFile(context_.folder.logs(), container_), report.bytes());
    publishedUsage_ = true;
  }

  [[nodiscard]] Path folderOn(Disk disk) const {
    return disk == Disk::kWork ? context_.folder.work() : context_.folder.logs();
  }

  [[nodiscard]] node::DiskSpace diskSpace(Disk disk) const override {
    const node::DiskSpace space = heddle::diskSpace(folderOn(disk), *context_.settings);
    if (disk == Disk::kWork) {
      context_.diskBoard.noteFreeBytes(space.free.bytes);
    }
    return space;
  }

  node::ScratchCount countScratch() override {
    if (!counter_) {
      counter_.emplace(context_.privateFolder->path(), user_->uid, descendantsOf(getpid()));
    }
    const node::ScratchCount found = counter_->step();
    if (found.complete) {
      counter_.reset();
    }
    return found;
  }

  void publishScratch(const node::DiskUse& use, node::Instant asOf) override {
    context_.diskRow.publish(use, asOf);
    hasScratch_ = use.bytes > 0;
  }

  [[nodiscard]] std::vector<node::ScratchNote> scratchNotes() const override {
    return context_.diskBoard.notes(context_.folder.work(), &context_.diskRow);
  }

  bool makeRoom(Disk disk) override {
    return makeRoomOnDisk(folderOn(disk), context_.folder, *context_.settings, context_.diskBoard,
                          std::filesystem::file_time_type::clock::now()) ==
           userInLogNames(container_);
  }

  node::Measurement releaseLimits() override {
    limited_ = false;
    return context_.isolator.close(reaped_);
  }

  void removeFiles() override {
    if (publishedUsage_) {
      unlink(usageFile(context_.folder.logs(), container_).c_str());
    }
    counter_.reset();
    if (hasScratch_) {
      noteIfItsUserFilledDisk();
    }
    if (context_.privateFolder && !context_.privateFolder->renew()) {
      context_.privateFolder.reset();
    }
    // Only now, since its own files may have been what its last output had no room beside.
    context_.diskRow.publish({}, node::kNever);
    while (outputLacksRoom()) {
      std::this_thread::sleep_for(kRoomLookPause);
      retrySaving();
    }
    context_.diskRow.end();
  }

  [[nodiscard]] WorkFolder checkWorkFolder() const override {
    const Path work = context_.folder.work();
    if (!isFullOrFailing(work)) {
      return WorkFolder::kUsable;
    }
    return access(work.c_str(), F_OK) < 0 && errno == ENOENT ? WorkFolder::kMissing
                                                             : WorkFolder::kFullOrFailing;
  }

  [[nodiscard]] std::string diskProblem(Disk disk) const override {
    return heddle::diskProblem(folderOn(disk), *context_.settings);
  }

  wire::Launch::Reader launch_;
  wire::Container::Reader container_;
  ShepherdContext& context_;
  std::optional<Account> user_;
  std::optional<Capture> out_;
  std::optional<Capture> err_;
  std::optional<StdinPipe> in_;
  std::optional<OutputFiles> files_;
  std::optional<ProcessSpec> spec_;
  std::optional<Forked> stager_;
  std::optional<ScratchCounter> counter_;  // While a count is under way.
  pid_t firstProcess_ = 0;                 // The stager or the command, until it is reaped.
  Reaped reaped_;                          // Since the limits were applied.
  node::Instant earlyDiskLook_ = node::kNever;
  // Both are never, unless output is waiting for room.
  node::Instant lacksRoomSince_ = node::kNever;
  node::Instant nextSave_ = node::kNever;
  bool startedOnTightDisk_ = false;
  bool hasScratch_ = false;
  bool limited_ = false;
  bool publishedUsage_ = false;
  bool keeperAlive_ = true;
  node::ContainerLife life_;
};

}  // namespace

Report runContainer(wire::Launch::Reader launch, ShepherdContext& context) {
  return ProcessDriver(launch, context).run();
}

std::vector<node::ProcessInfo> describeProcesses(const std::vector<pid_t>& pids) {
  std::vector<node::ProcessInfo> processes;
  processes.reserve(pids.size());
  for (const pid_t pid : pids) {
    processes.push_back({pid, processName(pid)});
  }
  return processes;
}

}  // namespace heddle
