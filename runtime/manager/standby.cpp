#include "runtime/manager/standby.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include "runtime/os/logging.hpp"

namespace heddle {

Standby::Standby(EtcdDatabase& database)
    : database_(database),
      stop_(check(eventfd(0, EFD_CLOEXEC), "create an eventfd")),
      thread_([this] { follow(); }) {}

Standby::~Standby() {
  giveUp_.request_stop();
  eventfd_write(stop_, 1);
  thread_.join();
  database_.giveUpOn({});
}

void Standby::follow() {
  constexpr int kBusyPauseMs = 50;
  constexpr int kIdlePauseMs = 250;
  constexpr int kFailedPauseMs = 2000;
  database_.giveUpOn(giveUp_.get_token());
  std::string lastProblem;
  pollfd stop{stop_, POLLIN, 0};
  for (int pauseMs = kIdlePauseMs; poll(&stop, 1, pauseMs) <= 0;) {
    try {
      pauseMs = database_.catchUp() ? kBusyPauseMs : kIdlePauseMs;
      lastProblem.clear();
    } catch (const EtcdSilent&) {
      // The election says so.
    } catch (const std::exception& error) {
      pauseMs = kFailedPauseMs;
      if (std::exchange(lastProblem, error.what()).empty()) {
        log(Level::kWarning, "standby", lastProblem);
      }
    }
  }
}

}  // namespace heddle
