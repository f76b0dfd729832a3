#include "runtime/node/launch/shepherd.hpp"

#include <csignal>

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/core/blocks.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/node/files/folders.hpp"
#include "runtime/node/health/disks.hpp"
#include "runtime/node/launch/process_driver.hpp"
#include "runtime/node/launch/subprocess.hpp"

namespace heddle {
namespace {

using wire::ExitReason;

// Runs a container, removes its files, and looks to the disks if they may be why it failed.
Report runAndClearUp(wire::Launch::Reader launch, RunContext& context) {
  const Path work = context.folder.work();
  remakeWorkFolder(work);
  Report report = runContainer(launch, context);
  Exit exit = Exit::from(report->getExit());
  const bool failedOnBadDisk =
      (exit.reason == ExitReason::EXITED || exit.reason == ExitReason::SIGNALLED) &&
      !exit.succeeded() && isFullOrFailing(work);
  if (context.privateFolder && !context.privateFolder->renew()) {
    context.privateFolder.reset();
  }
  if (failedOnBadDisk) {
    // If the disk is well now that the container's files have gone, the container filled it.
    if (const std::string problem = diskProblem(work, *context.settings); !problem.empty()) {
      exit = {ExitReason::OUTPUT_LOST, 1, fmt::format("it {}, and {}", exit.text(), problem)};
    } else if (exit.diagnostics.empty()) {
      exit.diagnostics = "it had filled the disk of its private folder";
    }
    report = report.with([&](auto out) { exit.write(out.getExit()); });
  }
  // Launches that can neither find nor make a work folder are left to the manager's quarantine.
  if (exit.reason == ExitReason::OUTPUT_LOST ||
      (exit.reason == ExitReason::NODE_FAILED &&
       (access(work.c_str(), F_OK) == 0 || errno != ENOENT))) {
    reportDiskProblem(context.folder, *context.settings);
  }
  return report;
}

}  // namespace

void runShepherd(int keeperSocket, const NodeFolder& folder, const std::string& mark,
                 const std::optional<Cgroup>& cgroup) {
  try {
    detachFromKeeper(keeperSocket, "heddle-shepherd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t childEnded;
    sigemptyset(&childEnded);
    sigaddset(&childEnded, SIGCHLD);
    const auto isolator = cgroup ? cgroupIsolator(*cgroup) : watchingIsolator();
    RunContext context{folder, mark, *isolator,
                       check(signalfd(-1, &childEnded, SFD_CLOEXEC), "create a signalfd")};
    KeptBlocks blocks;
    while (const auto order = readFrame(kKeeperSocket)) {
      blocks.obey(*order);
      if ((*order)->isConfigure()) {
        context.settings = Owned<wire::NodeSettings>((*order)->getConfigure());
      } else if ((*order)->isLaunch()) {
        const auto launch = std::exchange(blocks, {}).expand((*order)->getLaunch());
        const Report report = runAndClearUp(*launch, context);
        std::ignore = writeFrame(
            kKeeperSocket, Message::build([&](Draft out) { out.setContainerEnded(*report); }));
      }
    }
  } catch (const std::exception& error) {
    std::ignore = writeFrame(kKeeperSocket, refusal(0, error.what()));
  }
  _exit(0);  // Nothing of the keeper's may be unwound here.
}

}  // namespace heddle
