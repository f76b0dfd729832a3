#include "runtime/exec/shepherd.hpp"

#include <csignal>

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "actors/model/blocks.hpp"
#include "runtime/exec/container_run.hpp"
#include "runtime/exec/subprocess.hpp"
#include "runtime/net/frame.hpp"

namespace heddle {

void runShepherd(int keeperSocket, const NodeFolder& folder, const std::string& mark,
                 const std::optional<Cgroup>& cgroup) {
  try {
    detachFromKeeper(keeperSocket, "heddle-shepherd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t childEnded;
    sigemptyset(&childEnded);
    sigaddset(&childEnded, SIGCHLD);
    const auto enclosure = cgroup ? cgroupEnclosure(*cgroup) : watchedEnclosure();
    Pasture pasture{folder, mark, *enclosure,
                    check(signalfd(-1, &childEnded, SFD_CLOEXEC), "create a signalfd")};
    KeptBlocks blocks;
    while (const auto order = readFrame(kKeeperSocket)) {
      blocks.obey(*order);
      if ((*order)->isConfigure()) {
        pasture.settings = Owned<wire::NodeSettings>((*order)->getConfigure());
      } else if ((*order)->isLaunch()) {
        const auto launch = std::exchange(blocks, {}).expand((*order)->getLaunch());
        const Report report = runContainer(*launch, pasture);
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
