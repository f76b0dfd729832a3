#include "tests/fault/coverage.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <typeindex>
#include <utility>

#include <fmt/format.h>

#include "actors/appmaster/batch/task_states.hpp"
#include "actors/appmaster/polled/polled_master.hpp"
#include "actors/election/candidate.hpp"
#include "actors/manager/lifecycle/resizes.hpp"
#include "actors/manager/state/apps/app.hpp"
#include "actors/manager/state/calendar_table.hpp"
#include "actors/manager/state/container_table.hpp"
#include "actors/manager/state/node.hpp"
#include "actors/node/agent.hpp"
#include "actors/node/container/life.hpp"
#include "actors/node/container/termination.hpp"
#include "actors/node/keeper.hpp"
#include "actors/scheduler/state/allocation.hpp"
#include "actors/scheduler/state/hold.hpp"

namespace heddle {
namespace {

using RowId = std::pair<std::type_index, size_t>;

struct Tally {
  std::set<RowId> inThisSeed;
  std::map<RowId, uint64_t> seeds;
};

// The simulator has one thread.
Tally& tally() {
  static Tally rows;
  return rows;
}

// GCC and Clang both end a function's signature with its template's arguments.
template <auto Enumerator>
std::string_view spellingOf() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const auto argument = signature.substr(0, signature.find_first_of(";]"));
  return argument.substr(argument.rfind(':') + 1);
}

template <const auto& Table, size_t Row = 0>
void addRows(std::string_view name, std::vector<explorer::RowCount>& rows) {
  if constexpr (Row < Table.size()) {
    rows.push_back({tally().seeds[{typeid(Table), Row}],
                    fmt::format("{}: {}, {}, {}", name, spellingOf<Table[Row].from>(),
                                spellingOf<Table[Row].event>(), spellingOf<Table[Row].to>())});
    addRows<Table, Row + 1>(name, rows);
  }
}

}  // namespace

void onTransition(const std::type_info& table, size_t row) {
  tally().inThisSeed.insert({table, row});
}

void explorer::countRowsOfSeed() {
  for (const RowId& row : std::exchange(tally().inThisSeed, {})) {
    ++tally().seeds[row];
  }
}

// .ci/check-layers fails if a table in actors/ is missing here.
std::vector<explorer::RowCount> explorer::rowCounts() {
  std::vector<RowCount> rows;
  addRows<kTaskTransitions>("task", rows);
  addRows<kPolledTransitions>("polled master", rows);
  addRows<election::kCandidateTransitions>("candidate", rows);
  addRows<manager::kAppTransitions>("application", rows);
  addRows<manager::kAttemptTransitions>("attempt", rows);
  addRows<manager::kContainerTransitions>("container", rows);
  addRows<manager::kEntryTransitions>("calendar entry", rows);
  addRows<manager::kNodeTransitions>("node", rows);
  addRows<manager::kResizeTransitions>("resize", rows);
  addRows<node::kAgentTransitions>("agent", rows);
  addRows<node::kChannelTransitions>("channel", rows);
  addRows<node::kKeptTransitions>("kept container", rows);
  addRows<node::kLifeTransitions>("container's life", rows);
  addRows<node::kTerminationTransitions>("termination", rows);
  addRows<scheduler::kHoldTransitions>("hold", rows);
  addRows<scheduler::kPreemptionTransitions>("preemption", rows);
  std::ranges::stable_sort(rows, {}, &RowCount::seeds);
  return rows;
}

}  // namespace heddle
