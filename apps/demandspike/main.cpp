#include "apps/demandspike/roles.hpp"
#include "runtime/client/command_line.hpp"

namespace demandspike {
namespace {

constexpr int64_t kMostWorkers = 10'000;

class Commands : public heddle::CommandLine {
public:
  explicit Commands(heddle::Terminal& terminal)
      : CommandLine("demandspike", "demandspike sends HTTP load from a Heddle cluster.", kExample) {
    auto& run = withPlan(
        add("run", "Send requests at a steady rate, and report", kExample, [this, &terminal] {
          heddle::Client client;
          return heddle::runAttached(client, terminal,
                                     {.name = "demandspike",
                                      .queue = queue_,
                                      .command = {plan_.argumentsFor("master")},
                                      .size = kMasterSize,
                                      .maxAttempts = 1});
        }));
    run.add_option("--queue", queue_, "The queue to run in");
    auto& sink =
        add("sink", "Answer on loopback, and on Ctrl-C say how many requests came",
            "demandspike sink --port 8080", [this, &terminal] { return runSink(terminal, port_); });
    addCount(sink, "--port", port_, 0, UINT16_MAX, "The port (default: any that is free)");

    withPlan(add("master", "", "", [this, &terminal] {
      return runMaster(terminal, plan_);
    })).group("");
    auto& worker = withPlan(add("worker", "", "", [this] { return runWorker(plan_, index_); }));
    addCount(*worker.group(""), "--index", index_, 0, kMostWorkers, "");
  }

private:
  static constexpr const char* kExample =
      "demandspike run --target http://127.0.0.1:8080/ --rate 1000 --duration 10s";

  CLI::App& withPlan(CLI::App& command) {
    addParsed(command, "--target", plan_.target, parseTarget, "The URL to GET")
        ->type_name("URL")
        ->required();
    addParsed(command, "--rate", plan_.rate, parseRate,
              "Requests a second, from all workers together")
        ->type_name("N")
        ->required();
    addParsed(command, "--duration", plan_.duration, heddle::parseDuration,
              "For how long (default 10s)")
        ->type_name("TIME");
    addCount(command, "--workers", plan_.workers, 1, kMostWorkers,
             "How many, with a core each (default 3, or as many as fit)");
    return command;
  }

  Plan plan_;
  std::string queue_;
  uint32_t index_ = 0;
  uint16_t port_ = 0;
};

}  // namespace
}  // namespace demandspike

int main(int argc, char** argv) {
  heddle::Terminal terminal("demandspike");
  return terminal.guard(
      [&] { return demandspike::Commands(terminal).run(terminal, {argv + 1, argv + argc}); });
}
