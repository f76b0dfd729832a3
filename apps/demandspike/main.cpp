#include <csignal>

#include "apps/common/command_line.hpp"
#include "apps/common/follow/kill_on_interrupt.hpp"
#include "apps/demandspike/cluster/local.hpp"
#include "apps/demandspike/cluster/remote.hpp"
#include "apps/demandspike/http/tls.hpp"
#include "apps/demandspike/sink.hpp"

namespace demandspike {
namespace {

// Lets SIGINT and SIGTERM end the program again, in case a slow reader keeps the report waiting.
void releaseInterrupts() {
  for (const int number : {SIGINT, SIGTERM}) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    std::ignore = std::signal(number, SIG_IGN);  // Drops the one that ended the run.
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    std::ignore = std::signal(number, SIG_DFL);
  }
}

constexpr int kBadInputStatus = 2;

class Commands : public heddle::CommandLine {
public:
  explicit Commands(heddle::InteractiveTerminal& terminal)
      : CommandLine("demandspike", "demandspike sends load from a Heddle cluster.", kExample),
        terminal_(terminal) {
    addRun("run", "Send HTTP requests, and judge the replies", kExample, Subject::kHttp);
    addRun("containers", "Ask Heddle for a surge of containers, and time them",
           "demandspike containers --stages 5s:2,2s:50,5s:2 --queue adhoc", Subject::kContainers);

    auto& report = add("report", "Wait for a run on the cluster to end, and report it",
                       "demandspike report 7 --html report.html", [this] { return fetchReport(); });
    addParsed(report, "app", app_, heddle::AppId::parse, "Its id or number")->required();
    addOptions(report, reportOptions());

    auto& sink = add("sink", "Answer on loopback, and on Ctrl-C say how many requests came",
                     "demandspike sink --port 8080", [this] { return runSink(terminal_, port_); });
    heddle::addCount(sink, "--port", port_, 0, UINT16_MAX, "The port (default: any that is free)");

    // What a run's own containers are started with.
    add("master", "", "", [this] { return runMaster(terminal_, file_); })
        .group("")
        ->add_option("plan", file_);
    auto& worker = *add("worker", "", "", [this] { return work(); }).group("");
    worker.add_option("plan", file_);
    worker.add_flag("--local", local_);
  }

private:
  static constexpr const char* kExample =
      "demandspike run --target http://127.0.0.1:8080/ --rate 1000 --duration 10s "
      "--threshold 'p99<200ms'";

  void addRun(const char* name, const char* summary, const char* example, Subject subject) {
    auto& command = add(name, summary, example, [this, subject] { return start(subject); });
    command
        .add_option("scenario", file_, "A TOML file with any of these options; flags override it")
        ->type_name("FILE");
    for (const OptionGroup& group : optionsFor(subject)) {
      addOptions(command, group);
    }
  }

  void addOptions(CLI::App& command, const OptionGroup& group) {
    for (const Option& option : group.options) {
      const std::string flag = fmt::format("--{}", option.name);
      const std::string help(option.help);
      const auto take = [this, option, flag](const std::string& text) {
        settings_.add(option.name, {text, flag});
      };
      CLI::Option* added = option.value.empty() ? command.add_flag_callback(
                                                      flag, [take] { take(""); }, help)
                           : option.repeats
                               ? heddle::addEach(command, flag, take, help)
                               : command.add_option_function<std::string>(flag, take, help);
      added->type_name(std::string(option.value))->group(std::string(group.title));
      if (option.value == "LIST") {
        adviseOnRepeat(added, "give one list, with commas between its items");
      }
    }
  }

  // Throws Error.
  Plan checkedPlan(Subject subject) {
    if (file_.find("://") != std::string::npos) {
      throw Error("a URL is not a scenario file; put --target before it");
    }
    if (!file_.empty()) {
      settings_.fallBackOn(Settings::fromFile(file_, subject));
    }
    for (const char* other : {"detach", "queue"}) {
      settings_.forbidTogether("local", other);
    }
    Plan plan = Plan::from(settings_, subject);
    if (!plan.authorities.empty()) {
      std::ignore = TlsContext(plan);
    }
    return plan;
  }

  int start(Subject subject) {
    Plan plan;
    std::optional<Reporter> reporter;
    try {
      plan = checkedPlan(subject);
      reporter.emplace(terminal_, settings_);
    } catch (const Error& mistake) {
      terminal_.notice(mistake.what());
      return kBadInputStatus;
    }
    std::string queue;
    settings_.each("queue", [&](const Settings::Given& given) { queue = given.text; });
    bool interrupted = false;
    if (settings_.has("local")) {
      interrupted =
          runLocally(plan, Journal([&](const std::string& line) { reporter->onLine(line); }));
    } else if (heddle::Client client; settings_.has("detach")) {
      return detach(submitRun(client, plan, queue));
    } else {
      interrupted = runAttached(client, plan, queue, *reporter);
    }
    releaseInterrupts();
    const int status = reporter->hasReport() ? reporter->deliver() : 1;
    return interrupted ? heddle::kInterruptedStatus : status;
  }

  int detach(const heddle::AppId& app) {
    terminal_.print(app.text() + "\n");
    if (settings_.has("json") || settings_.has("csv") || settings_.has("html")) {
      terminal_.notice(fmt::format(
          "a detached run writes no file; give those options to 'demandspike report {}'",
          app.number));
    }
    return 0;
  }

  int fetchReport() {
    Reporter reporter(terminal_, settings_);
    heddle::Client client;
    if (client.status(app_).finished()) {
      reporter.skipLiveView();
    }
    followRun(client, app_, reporter);
    return reporter.deliver();
  }

  [[nodiscard]] int work() const {
    const Plan plan = Plan::load(file_);
    if (plan.subject == Subject::kContainers) {
      return holdContainer(plan.hold);
    }
    return runWorker(plan, *(local_ ? channelThroughStdin() : channelThroughCluster()));
  }

  heddle::InteractiveTerminal& terminal_;
  Settings settings_;
  std::string file_;
  heddle::AppId app_;
  uint16_t port_ = 0;
  bool local_ = false;
};

}  // namespace
}  // namespace demandspike

int main(int argc, char** argv) {
  heddle::InteractiveTerminal terminal("demandspike");
  return terminal.guard(
      [&] { return demandspike::Commands(terminal).run(terminal, {argv + 1, argv + argc}); });
}
