#include "tests/fault/run.hpp"

#include <iostream>

namespace heddle::explorer {
namespace {

sim::Setup withoutNodes(uint64_t seed, const std::string& config, bool trace, bool actsLarge) {
  sim::Setup setup{.seed = seed, .nodes = 0, .config = config, .actsLarge = actsLarge};
  if (trace) {
    std::cout << config << '\n';
    setup.tracer = [](const std::string& line) { std::cout << line << '\n'; };
  }
  return setup;
}

}  // namespace

Run::Run(uint64_t seed, bool trace)
    : actsLarge(seed % 4 == 0),
      dice(~seed),
      cluster(withoutNodes(seed, firstConfig, trace, actsLarge)) {
  cluster.kill("client");  // The explorer has its own.
}

std::vector<Record> Run::storedUnder(const std::string& prefix) {
  std::vector<Record> records;
  cluster.disk().scan(prefix, keys::endOf(prefix), [&](const std::string&, const Record& record) {
    records.push_back(record);
    return true;
  });
  return records;
}

std::vector<Owned<wire::AppRecord>> Run::storedApps() {
  std::vector<Owned<wire::AppRecord>> apps;
  for (const auto& [number, key] : keysByApp) {
    if (auto app = storedApp(number)) {
      apps.push_back(std::move(app));
    }
  }
  return apps;
}

Owned<wire::AppRecord> Run::storedApp(uint32_t number) {
  const Record record = stored(keys::app(number));
  return record ? Owned<wire::AppRecord>(record->getApp()) : Owned<wire::AppRecord>();
}

// A user may name it by its number alone, or by the id that it had before a restore.
Owned<wire::AppRecord> Run::storedApp(wire::AppId::Reader id) {
  const auto app = storedApp(id.getNumber());
  const uint64_t time = id.getClusterTime();
  const bool named = time == 0 || time == app->getSubmittedIn() ||
                     time == app->getReport().getId().getClusterTime();
  return named ? app : Owned<wire::AppRecord>();
}

}  // namespace heddle::explorer
