#include "runtime/exec/launcher.hpp"

#include <csignal>
#include <map>
#include <utility>

#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/command.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/limits.hpp"
#include "runtime/auth/accounts.hpp"
#include "runtime/exec/process.hpp"

namespace heddle {
namespace {

using wire::ExitReason;

enum class Step : uint8_t { kNone, kBecomeUser, kEnterFolder, kExecute };

// Shared with the child, which runs in this process's memory until it calls exec.
struct Plan {
  const Command& command;
  std::vector<char*> arguments;
  Outputs outputs;
  const Account* become;
  std::vector<gid_t> groups;
  Step failed = Step::kNone;
  int error = 0;
};

Step enterAndExecute(const Plan& plan) {
  setsid();
  umask(plan.command.umask);
  dup2(plan.outputs.out, STDOUT_FILENO);
  dup2(plan.outputs.err, STDERR_FILENO);
  if (const Account* user = plan.become) {
    // It must own its pipes to open them again as /dev/stdout and /dev/stderr.
    if (fchown(STDOUT_FILENO, user->uid, user->gid) < 0 ||
        fchown(STDERR_FILENO, user->uid, user->gid) < 0 ||
        setgroups(plan.groups.size(), plan.groups.data()) < 0 || setgid(user->gid) < 0 ||
        setuid(user->uid) < 0) {
      return Step::kBecomeUser;
    }
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // After setuid, which clears it.
  if (chdir(plan.command.directory.c_str()) < 0) {
    return Step::kEnterFolder;
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(plan.arguments.front(), plan.arguments.data());
  return Step::kExecute;
}

int runChild(void* shared) {
  auto& plan = *static_cast<Plan*>(shared);
  plan.failed = enterAndExecute(plan);
  plan.error = errno;
  _exit(kNotFoundStatus);
}

std::vector<std::string> environmentFor(const Command& command, wire::Container::Reader container,
                                        const Account& user, const std::string& mark) {
  std::vector<std::string> entries{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + user.home,
                                   "USER=" + user.name, "LOGNAME=" + user.name};
  entries.insert(entries.end(), command.environment.begin(), command.environment.end());
  const ContainerId id = ContainerId::of(container);
  entries.insert(entries.end(),
                 {"HEDDLE_APP_ID=" + id.app.text(), "HEDDLE_CONTAINER_ID=" + id.text(),
                  "HEDDLE_NODE=" + str(container.getNode()), mark});
  std::map<std::string, std::string> latest;
  for (std::string& entry : entries) {
    latest[entry.substr(0, entry.find('='))].swap(entry);
  }
  entries.clear();
  for (auto& [name, entry] : latest) {
    entries.push_back(std::move(entry));
  }
  return entries;
}

Exit explain(const Plan& plan, std::string_view node) {
  const std::string cause = std::generic_category().message(plan.error);
  const std::string& program = plan.command.arguments.front();
  if (plan.failed == Step::kBecomeUser) {
    return Exit::imposed(ExitReason::LAUNCH_FAILED,
                         fmt::format("{} cannot become {}: {}", node, plan.become->name, cause));
  }
  if (plan.failed == Step::kEnterFolder) {
    return Exit::imposed(
        ExitReason::LAUNCH_FAILED,
        fmt::format(
            "cannot enter the folder {} on {}: {}; submit from a folder that every node has",
            plan.command.directory, node, cause));
  }
  if (plan.error == ENOENT) {
    return {ExitReason::LAUNCH_FAILED, kNotFoundStatus,
            fmt::format("there is no program '{}' on {}; {}", program, node,
                        program.find(' ') == std::string::npos
                            ? "check its name, its #! line and PATH"
                            : "for a shell command, put sh -c before it")};
  }
  return Exit::imposed(ExitReason::LAUNCH_FAILED,
                       fmt::format("cannot run '{}' on {}: {}", program, node, cause));
}

}  // namespace

std::variant<pid_t, Exit> startProcess(wire::Launch::Reader launch, Outputs outputs,
                                       const std::string& mark) {
  static const Account kSelf = accountOf(geteuid());
  const auto container = launch.getGrant().getContainer();
  const std::string userName = str(container.getUser());
  const bool asSelf = userName == kSelf.name;
  const auto user = asSelf ? kSelf : findAccount(userName);
  if (!user) {
    return Exit::imposed(ExitReason::LAUNCH_FAILED,
                         fmt::format("{} has no user named {}; create the account there",
                                     view(container.getNode()), userName));
  }
  const Command command = Command::from(launch.getCommand());
  if (command.arguments.empty()) {
    return Exit::imposed(ExitReason::LAUNCH_FAILED, "its command is empty");
  }
  const auto environment = environmentFor(command, container, *user, mark);
  auto variables = pointersTo(environment);
  Plan plan{command, pointersTo(command.arguments), outputs, asSelf ? nullptr : &*user,
            asSelf ? std::vector<gid_t>() : user->groups()};

  // execvp searches this process's PATH, and may copy the arguments onto the stack.
  const size_t stackBytes = (64 * limits::kKib) + (plan.arguments.size() * 16);
  const auto stack = kj::heapArray<std::max_align_t>(stackBytes / sizeof(std::max_align_t));
  char** ours = std::exchange(environ, variables.data());
  const pid_t pid = clone(runChild, const_cast<std::max_align_t*>(stack.end()),
                          CLONE_VM | CLONE_VFORK | SIGCHLD, &plan);
  environ = ours;
  if (pid < 0) {
    return Exit::imposed(ExitReason::LAUNCH_FAILED, "cannot create a process: " + errnoText());
  }
  if (plan.failed != Step::kNone) {
    waitpid(pid, nullptr, 0);
    return explain(plan, view(container.getNode()));
  }
  return pid;
}

}  // namespace heddle
