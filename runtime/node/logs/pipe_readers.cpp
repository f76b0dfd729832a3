#include "runtime/node/logs/pipe_readers.hpp"

#include <algorithm>
#include <bit>
#include <sstream>

#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <fmt/core.h>

#include "runtime/os/process.hpp"

namespace heddle {
namespace {

constexpr uint64_t kMostWatchedDescriptors = 1024;

template <class T>
std::vector<T> readMemory(pid_t pid, uint64_t address, size_t count) {
  std::vector<T> items(count);
  const iovec ours{items.data(), count * sizeof(T)};
  const iovec theirs{std::bit_cast<void*>(static_cast<uintptr_t>(address)), ours.iov_len};
  items.resize(std::max<ssize_t>(0, process_vm_readv(pid, &ours, 1, &theirs, 1, 0)) / sizeof(T));
  return items;
}

std::vector<int64_t> polled(pid_t pid, uint64_t address, uint64_t count) {
  std::vector<int64_t> descriptors;
  for (const auto& entry :
       readMemory<pollfd>(pid, address, std::min(count, kMostWatchedDescriptors))) {
    if ((entry.events & POLLIN) != 0) {
      descriptors.push_back(entry.fd);
    }
  }
  return descriptors;
}

std::vector<int64_t> selected(pid_t pid, uint64_t address, uint64_t count) {
  constexpr size_t kBits = 8 * sizeof(long);
  count = std::min(count, kMostWatchedDescriptors);
  const auto words = readMemory<unsigned long>(pid, address, (count + kBits - 1) / kBits);
  std::vector<int64_t> descriptors;
  for (size_t fd = 0; fd < std::min<size_t>(count, words.size() * kBits); ++fd) {
    if (((words[fd / kBits] >> (fd % kBits)) & 1U) != 0) {
      descriptors.push_back(static_cast<int64_t>(fd));
    }
  }
  return descriptors;
}

// Each has a line like "tfd: 0 events: 19 data: ...".
std::vector<int64_t> inEpoll(pid_t pid, uint64_t epoll) {
  std::istringstream text(procFile(pid, fmt::format("fdinfo/{}", epoll)));
  std::vector<int64_t> descriptors;
  int64_t fd = 0;
  uint32_t events = 0;
  for (std::string word; text >> word && descriptors.size() < kMostWatchedDescriptors;) {
    if (word == "tfd:" && text >> std::dec >> fd >> word >> std::hex >> events &&
        (events & EPOLLIN) != 0) {
      descriptors.push_back(fd);
    }
  }
  return descriptors;
}

// A sleeping thread's `syscall` file holds the number of its call, and then its arguments.
std::vector<int64_t> awaitedBy(pid_t pid, pid_t thread) {
  std::istringstream text(procFile(pid, fmt::format("task/{}/syscall", thread)));
  long call = 0;
  uint64_t first = 0;
  uint64_t second = 0;
  if (!(text >> call >> std::hex >> first >> second)) {
    return {};
  }
  switch (call) {
    case SYS_read:
    case SYS_readv:
    case SYS_splice:
    case SYS_tee: return {static_cast<int64_t>(first)};
    case SYS_ppoll: return polled(pid, first, second);
    case SYS_pselect6: return selected(pid, second, first);
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2: return inEpoll(pid, first);
#ifdef SYS_poll  // Newer architectures lack these three.
    case SYS_poll: return polled(pid, first, second);
    case SYS_select: return selected(pid, second, first);
    case SYS_epoll_wait: return inEpoll(pid, first);
#endif
    default: return {};
  }
}

}  // namespace

std::string descriptorName(pid_t pid, int64_t fd) {
  std::error_code closed;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", pid, fd), closed);
}

std::string pipeName(pid_t pid, int64_t fd) {
  const std::string name = descriptorName(pid, fd);
  return name.starts_with("pipe:") ? name : "";
}

bool anyWaitsToRead(const std::vector<pid_t>& processes, const std::string& pipe) {
  for (const pid_t pid : processes) {
    for (const pid_t thread : numberedEntries(fmt::format("/proc/{}/task", pid))) {
      if (std::ranges::any_of(awaitedBy(pid, thread),
                              [&](int64_t fd) { return pipeName(pid, fd) == pipe; })) {
        return true;
      }
    }
  }
  return false;
}

bool holdsOutput(pid_t pid, const StandardPipes& pipes) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int fd) {
    const std::string name = descriptorName(pid, fd);
    return !name.empty() && (name == pipes.out || name == pipes.err);
  });
}

std::set<pid_t> outputFiltersAmong(const std::vector<pid_t>& processes,
                                   const StandardPipes& pipes) {
  std::set<pid_t> filters;
  for (const pid_t pid : processes) {
    std::error_code closed;
    if (!filters.contains(pid) && holdsOutput(pid, pipes) &&
        std::filesystem::is_fifo(fmt::format("/proc/{}/fd/0", pid), closed) &&
        (pipes.in.empty() || pipeName(pid, STDIN_FILENO) != pipes.in)) {
      const auto descendants = descendantsOf(pid);
      filters.insert(pid);
      filters.insert(descendants.begin(), descendants.end());
    }
  }
  return filters;
}

}  // namespace heddle
