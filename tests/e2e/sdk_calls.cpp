// Small uses of the SDK, for test_sdk_calls.py and test_large_commands.py.
#include <iostream>

#include "runtime/client/sdk.hpp"

namespace {

using heddle::Application;
using heddle::Container;

// Launches a gang, each member with a command of its own, and prints what they send.
class GangMaster final : public heddle::Master {
public:
  GangMaster(uint32_t size, std::function<heddle::Command(uint64_t)> commandFor)
      : left_(size), commandFor_(std::move(commandFor)) {}

private:
  void onStart(Application& app) override { app.requestGang({.size = {10, 32}}, left_); }
  void onAllocated(Application& app, const Container& container) override {
    app.launch(container, commandFor_(container.task.id));
  }
  void onMessage(Application& /*app*/, const Container& /*from*/, std::string_view text) override {
    std::cout << text << '\n';
  }
  void onCompleted(Application& app, const Container& /*container*/) override {
    if (--left_ == 0) {
      app.finish(0, "");
    }
  }
  void onFailed(Application& app, const Container& /*container*/,
                const heddle::Exit& exit) override {
    std::cerr << "a member " << exit.text() << '\n';
    app.finish(1, "");
  }

  uint32_t left_;
  std::function<heddle::Command(uint64_t)> commandFor_;
};

// A megabyte and a half that has nothing in common with any other task's.
heddle::Command unlikeAnyOther(uint64_t task) {
  heddle::Command command{{"true"}};
  command.arguments.resize(16, std::string(100'000, static_cast<char>('0' + task)));
  return command;
}

int run(const std::string& mode, const std::string& argument) {
  if (mode == "worker") {
    heddle::Worker().send("sent without finish");
    return 0;
  }
  heddle::Client client;
  if (mode == "kill") {
    client.kill(heddle::AppId::parse(argument));
  } else if (mode == "kill-in-callback") {
    client.loop().wait(kj::evalLater([&] { client.kill(heddle::AppId::parse(argument)); }));
  } else {
    const auto worker = [](uint64_t) {
      return heddle::Command{{heddle::ownProgram(), "worker", ""}};
    };
    return heddle::runUnmanaged(
        client, {},
        std::make_shared<GangMaster>(std::stoul(argument),
                                     mode == "unlike" ? unlikeAnyOther : +worker));
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return heddle::Terminal("sdk-calls").guard([&] { return argc == 3 ? run(argv[1], argv[2]) : 2; });
}
