#include "apps/heddle/daemons/machine.hpp"

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <absl/strings/str_split.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/config/home.hpp"
#include "runtime/node/launch/subprocess.hpp"
#include "runtime/node/limits/cgroup.hpp"
#include "runtime/os/logging.hpp"

namespace heddle::cli {
namespace {

std::vector<std::string> discoverGpus() {
  std::string names;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    names = visible;
  } else {
    // By UUID, because CUDA and nvidia-smi number devices differently.
    const Command query{{"nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"},
                        {"PATH=" + environmentValue("PATH")},
                        "/",
                        std::chrono::seconds(30)};
    try {
      const Exit exit =
          runTool({query, ownAccount()}, [&](std::string_view chunk) { names += chunk; });
      if (!exit.succeeded()) {
        log(Level::kWarning, "heddle",
            fmt::format("no GPUs are offered: nvidia-smi {}", exit.text()));
        return {};
      }
    } catch (const Error&) {
      // No driver, so no GPUs.
    }
  }
  std::vector<std::string> gpus =
      absl::StrSplit(names, absl::ByAnyChar(", \r\n"), absl::SkipEmpty());
  // CUDA ignores the first invalid entry, such as -1, and all after it.
  gpus.erase(std::ranges::find_if(gpus,
                                  [](const std::string& gpu) {
                                    return !gpu.starts_with("GPU-") && !gpu.starts_with("MIG-") &&
                                           gpu.find_first_not_of("0123456789") != gpu.npos;
                                  }),
             gpus.end());
  if (std::set(gpus.begin(), gpus.end()).size() != gpus.size()) {
    throw Error("CUDA_VISIBLE_DEVICES names a GPU twice; name each once");
  }
  return gpus;
}

}  // namespace

std::string hostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Resources machineSize() {
  cpu_set_t cores;
  check(sched_getaffinity(0, sizeof(cores), &cores), "count the machine's cores");
  struct sysinfo machine{};
  sysinfo(&machine);
  const Resources size{int64_t{CPU_COUNT(&cores)} * 1000,
                       static_cast<int64_t>(machine.totalram * machine.mem_unit / limits::kMib)};
  const auto cgroup = Cgroup::own();
  return cgroup ? cgroup->confine(size) : size;
}

std::vector<std::vector<std::string>> divideGpus(size_t nodes, std::optional<int64_t> each) {
  const auto found = each == 0 ? std::vector<std::string>() : discoverGpus();
  const size_t wanted = each ? *each * nodes : found.size();
  if (!found.empty() && wanted > found.size()) {
    throw Error("this machine has {}, not {}; lower --gpus", counted(found.size(), "GPU"), wanted);
  }
  std::vector<std::vector<std::string>> parts(nodes);
  for (size_t gpu = 0; gpu < wanted; ++gpu) {
    parts[gpu * nodes / wanted].push_back(found.empty() ? std::to_string(gpu) : found[gpu]);
  }
  return parts;
}

}  // namespace heddle::cli
