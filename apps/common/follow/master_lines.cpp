#include "apps/common/follow/master_lines.hpp"

#include <fmt/core.h>

#include "apps/common/follow/log_reader.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kNodePatience{5};

class MasterLineReader {
public:
  MasterLineReader(WireClient& client, InteractiveTerminal& terminal, const AppId& app,
                   MasterListener& listener)
      : client_(client),
        listener_(listener),
        logs_(client, terminal, {}, kNodePatience),
        app_(client.status(app)) {}

  void readAll() {
    for (const Report& container : client_.containers(id())) {
      if (container->getContainer().getHoldsMaster() && container->hasExit()) {
        read(container);  // The application's report lists only its latest few attempts.
      }
    }
    const auto explaining = explainWaits().eagerlyEvaluate([](kj::Exception&&) {});
    const auto hasMore = [this] { return nextMaster() && !listener_.hasEnough(); };
    while (true) {
      client_.loop().wait(watchUntil([&] { return hasMore() || isFinished(*app_); }));
      if (!hasMore()) {
        return;
      }
      read(nextMaster());
    }
  }

private:
  [[nodiscard]] AppId id() const { return AppId::from(app_->getId()); }

  [[nodiscard]] Report nextMaster() const {
    for (const auto attempt : app_->getAttempts()) {
      if (attempt.getNumber() > attemptsRead_ && attempt.hasMaster()) {
        return Report(attempt.getMaster());
      }
    }
    return {};
  }

  [[nodiscard]] bool isOver(uint32_t attempt) const {
    const auto latest = latestAttemptOf(*app_);
    return latest.getNumber() > attempt || latest.getMaster().hasExit() || isFinished(*app_);
  }

  void read(const Report& master) {
    attemptsRead_ = ContainerId::of(*master).attempt;
    auto ended = watchUntil([this] { return isOver(attemptsRead_); }).fork();
    std::string pending;
    for (uint64_t offset = 0; !listener_.hasEnough();) {
      const bool over = isOver(attemptsRead_);
      auto reading = logs_.read(master, wire::Stream::OUT, offset, !over);
      if (!over) {
        reading = reading.exclusiveJoin(ended.addBranch().then([] { return LogChunk(); }));
      }
      const auto chunk = client_.loop().wait(std::move(reading));
      const std::string_view bytes = bytesOf(chunk);
      if (over && bytes.empty()) {
        return;
      }
      offset = std::max(offset, chunk->getOffset()) + bytes.size();
      pending += bytes;
      size_t taken = 0;
      for (size_t end = 0; (end = pending.find('\n', taken)) != std::string::npos;
           taken = end + 1) {
        listener_.onLine(std::string_view(pending).substr(taken, end - taken));
      }
      pending.erase(0, taken);
    }
  }

  // Keeps `app_` fresh. The pause lets one answer cover many changes.
  kj::Promise<void> watchUntil(const std::function<bool()>& enough) {
    if (enough()) {
      return kj::READY_NOW;
    }
    return client_.loop()
        .after(std::chrono::milliseconds(10))
        .then([this] { return client_.watch(id(), app_->getVersion()); })
        .then([this, enough](AppReport app) {
          app_ = std::move(app);
          return watchUntil(enough);
        });
  }

  // Until the master reports progress, says what holds the application up.
  kj::Promise<void> explainWaits() {
    return client_.loop()
        .after(std::chrono::seconds(2))
        .then([this] { return client_.why(id()); })
        .then([this](const Owned<wire::Explanation>& reason) -> kj::Promise<void> {
          if (app_->getProgress() > 0) {
            return kj::READY_NOW;
          }
          const std::string cause = reason->getCause();
          if (cause != "none" && std::exchange(cause_, cause) != cause) {
            listener_.notice(
                fmt::format("application {} waits: {}", id().number, reason->getText().cStr()));
          }
          return explainWaits();
        });
  }

  WireClient& client_;
  MasterListener& listener_;
  LogReader logs_;
  AppReport app_;
  uint32_t attemptsRead_ = 0;
  std::string cause_;
};

}  // namespace

void readMasterLines(Client& client, InteractiveTerminal& terminal, const AppId& app,
                     MasterListener& listener) {
  WireClient& connection = client.connection();
  connection.control().onOutage = [&listener] { listener.onManagerAway(); };
  const auto forget = kj::defer([&connection] { connection.control().onOutage = [] {}; });
  MasterLineReader(connection, terminal, app, listener).readAll();
}

}  // namespace heddle
