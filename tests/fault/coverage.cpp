#include "tests/fault/coverage.hpp"

#include <set>
#include <string_view>
#include <typeindex>

#include <fmt/format.h>

#include "actors/appmaster/batch/task_states.hpp"
#include "actors/appmaster/polled/polled_master.hpp"
#include "actors/manager/state/apps/app.hpp"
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

// Over all seeds. The simulator has one thread.
std::set<std::pair<std::type_index, size_t>>& rowsReached() {
  static std::set<std::pair<std::type_index, size_t>> rows;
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
void addUnreached(std::string_view name, std::vector<std::string>& rows) {
  if constexpr (Row < Table.size()) {
    if (!rowsReached().contains({typeid(Table), Row})) {
      rows.push_back(fmt::format("{}: {}, {}, {}", name, spellingOf<Table[Row].from>(),
                                 spellingOf<Table[Row].event>(), spellingOf<Table[Row].to>()));
    }
    addUnreached<Table, Row + 1>(name, rows);
  }
}

}  // namespace

void onTransition(const std::type_info& table, size_t row) {
  rowsReached().insert({table, row});
}

// .ci/check-layers fails if a table in actors/ is missing here.
std::vector<std::string> explorer::rowsNeverReached() {
  std::vector<std::string> rows;
  addUnreached<kTaskTransitions>("task", rows);
  addUnreached<kPolledTransitions>("polled master", rows);
  addUnreached<manager::kAppTransitions>("application", rows);
  addUnreached<manager::kAttemptTransitions>("attempt", rows);
  addUnreached<manager::kContainerTransitions>("container", rows);
  addUnreached<manager::kNodeTransitions>("node", rows);
  addUnreached<node::kAgentTransitions>("agent", rows);
  addUnreached<node::kKeptTransitions>("kept container", rows);
  addUnreached<node::kLifeTransitions>("container's life", rows);
  addUnreached<node::kTerminationTransitions>("termination", rows);
  addUnreached<scheduler::kHoldTransitions>("hold", rows);
  addUnreached<scheduler::kPreemptionTransitions>("preemption", rows);
  return rows;
}

}  // namespace heddle
