#pragma once

#include "runtime/client/logs.hpp"

namespace heddle {

// Prints each task's output whole, in task order. A result that must wait its turn is fetched at
// once into a temporary file, so that it does not depend on its node staying up.
class BatchOutput {
public:
  BatchOutput(Logs& logs, wire::AppReport::Reader app)
      : logs_(logs), app_(AppId::from(app.getId())), next_(app.getTasks().getFirst()) {}

  // Takes in the results that `app` says there are.
  void update(wire::AppReport::Reader app);

  // For a batch that is still running: prints what is waiting, and what open tasks have written.
  void flush(const std::vector<TaskReport>& open);

private:
  struct Spooled {
    uint64_t offset = 0;
    std::array<uint64_t, 2> sizes{};
    std::string failure{};
  };

  void takePage(std::vector<TaskReport> results);
  void spool(Spooled& task, wire::Stream stream, std::string_view bytes);
  void printReady();
  void print(const Spooled& task);

  Logs& logs_;
  AppId app_;
  uint32_t next_;
  uint32_t resultsTaken_ = 0;
  bool announcesFailures_ = false;
  std::map<uint32_t, Spooled> waiting_;
  Fd spool_;
  uint64_t spoolBytes_ = 0;
};

}  // namespace heddle
