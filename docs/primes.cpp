// Counts the primes below a million, a tenth to a container.
//   heddle submit --cores 0.1 -- primes    runs the master in the cluster
//   primes here                            runs the master in this process
#include <iostream>

#include "runtime/client/sdk.hpp"

using heddle::Application;
using heddle::Container;

constexpr uint64_t kSlices = 10;
constexpr uint64_t kSliceWidth = 100'000;

class PrimesMaster : public heddle::Master {
  void onStart(Application& app) override {
    for (uint64_t slice = 0; slice < kSlices; ++slice) {
      app.request({.id = slice, .size = {.milliCores = 500, .memoryMib = 64}});
    }
  }

  void onAllocated(Application& app, const Container& container) override {
    app.launch(container, {{heddle::ownProgram(), "worker", std::to_string(container.task.id)}});
  }

  void onMessage(Application& /*app*/, const Container& from, std::string_view count) override {
    counts_[from.task.id] = std::stoull(std::string(count));
  }

  void onCompleted(Application& app, const Container& container) override {
    total_ += counts_.at(container.task.id);
    app.setProgress(static_cast<float>(++completed_) / kSlices);
    if (completed_ == kSlices) {
      std::cout << total_ << " primes\n";
      app.finish(0, "");
    }
  }

  void onFailed(Application& app, const Container& container, const heddle::Exit& exit) override {
    if (exit.blameless()) {
      app.request(container.task);
    } else {
      app.finish(1, "a worker " + exit.text());
    }
  }

  std::map<uint64_t, uint64_t> counts_;
  uint64_t completed_ = 0;
  uint64_t total_ = 0;
};

int work(uint64_t slice) {
  uint64_t count = 0;
  for (uint64_t n = slice * kSliceWidth; n < (slice + 1) * kSliceWidth; ++n) {
    uint64_t divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0) {
      ++divisor;
    }
    count += n >= 2 && divisor * divisor > n ? 1 : 0;
  }
  heddle::Worker master;
  master.send(std::to_string(count));
  master.finish();
  return 0;
}

int main(int argc, char** argv) {
  return heddle::Terminal("primes").guard([&] {
    if (argc == 3) {
      return work(std::stoull(argv[2]));
    }
    if (argc == 2) {
      heddle::Client client;
      return heddle::runUnmanaged(client, {.name = "primes"}, std::make_shared<PrimesMaster>());
    }
    return heddle::runManaged(std::make_shared<PrimesMaster>());
  });
}
