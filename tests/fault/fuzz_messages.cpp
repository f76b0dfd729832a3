// Feeds arbitrary bytes through the frame reader to a simulated manager, as a user, a master, a
// worker and a node. Nothing that a peer says may crash an actor.
#include <cstdlib>
#include <iostream>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/os/files.hpp"
#include "runtime/sim/cluster.hpp"

namespace heddle {
namespace {

using namespace std::chrono_literals;

class Babbler final : public Actor {
public:
  Babbler(Context& context, std::vector<Message> messages)
      : Actor(context), messages_(std::move(messages)) {}

private:
  void receive(Address from, Received message) override {
    if (message.isOpened()) {
      for (const Message& next : messages_) {
        context().transmit(from, next);
      }
    }
  }

  std::vector<Message> messages_;
};

std::vector<Message> framesIn(std::string_view bytes) {
  std::vector<Message> messages;
  try {
    while (bytes.size() >= kFrameHeaderBytes) {
      const size_t size = frameBodyBytes(bytes, bytes.size() - kFrameHeaderBytes);
      if (Message message = decode<wire::Message>(bytes.substr(kFrameHeaderBytes, size));
          !isHostOnly(*message)) {
        messages.push_back(std::move(message));
      }
      bytes.remove_prefix(kFrameHeaderBytes + size);
    }
  } catch (const Error&) {
    // A real connection would end here, too.
  }
  return messages;
}

class OneWorker final : public Master {
  void onStart(Application& app) override {
    app.request({.size = {100, 100}, .hosts = {"node-1"}});
  }
  void onAllocated(Application& app, const Container& container) override {
    app.launch(container, {{"sleep", "100ms"}});
    app.send(container, "hello");
  }
  void onCompleted(Application& app, const Container& /*container*/) override { app.finish(0, ""); }
  void onFailed(Application& app, const Container& /*container*/, const Exit& /*exit*/) override {
    app.finish(1, "");
  }
};

void play(const std::vector<Message>& messages, const std::function<void(Received)>& overhear) {
  sim::Cluster cluster({.nodes = 1});
  cluster.overhear(overhear);
  cluster.master("one-worker", [] { return std::make_shared<OneWorker>(); });
  const AppId unmanaged = cluster.submit({.master = wire::MasterKind::UNMANAGED});
  cluster.submit(sim::managed("one-worker"));
  cluster.submit(sim::batch(2, "sleep 50ms"));
  const auto babble = [&](const std::string& name, wire::Role role, const Message& greeting) {
    auto script = messages;
    script.insert(script.begin(), greeting);
    const auto who = identity(role, name).with([&](auto out) {
      ContainerId{{unmanaged.clusterTime, 2}, 1, (uint64_t{1} << ContainerId::kSequenceBits) + 2}
          .write(out.initContainer());
      out.setAdmin(true);
    });
    cluster.connect(name, who, [script](Context& context) {
      return std::make_unique<Babbler>(context, script);
    });
  };
  babble("user", wire::Role::USER,
         Message::build([&](Draft out) { unmanaged.write(out.initRegisterMaster().initApp()); }));
  babble("worker", wire::Role::WORKER, Message::build([](Draft out) { out.setHeartbeat(); }));
  babble("odd-node", wire::Role::NODE, Message::build([](Draft out) {
           auto spec = out.initRegisterNode().initSpec();
           spec.setName("odd-node");
           spec.setRack("rack-1");
           Resources{1000, 1000}.write(spec.initCapacity());
         }));
  cluster.runFor(1100ms);
  cluster.kill("manager");  // Whatever was stored must load again.
  cluster.start("manager");
  cluster.runFor(600ms);
}

// One real message of each kind, for the fuzzer to start from.
void writeSeeds(const Path& folder) {
  play({}, [&](Received message) {
    std::string frame;
    appendFrame(frame, Message(message));
    replaceFile(folder / fmt::format("seed-{}", static_cast<int>(message.which())), frame);
  });
}

}  // namespace
}  // namespace heddle

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("HEDDLE_FUZZ_SEEDS")) {
    heddle::writeSeeds(folder);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto messages = heddle::framesIn({reinterpret_cast<const char*>(data), size});
  try {
    if (!messages.empty()) {
      heddle::play(messages, {});
    }
  } catch (const heddle::Error& error) {
    // A lying node can make the other promises look broken. Only a crash is this test's business.
    if (std::string_view(error.what()).find("crashed") != std::string_view::npos) {
      std::cerr << error.what() << '\n';
      std::abort();
    }
  }
  return 0;
}
