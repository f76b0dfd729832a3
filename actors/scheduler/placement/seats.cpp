#include "actors/scheduler/placement/seats.hpp"

#include <algorithm>
#include <utility>

#include "actors/model/limits.hpp"

namespace heddle::scheduler {
namespace {

int64_t mostOnOneNode(const Shape& shape) {
  return shape.spread == Spread::kNodesApart || shape.spread == Spread::kRacksApart
             ? 1
             : int64_t{limits::kTasks};
}

int64_t seatsWithin(const Vector& room, const Shape& shape) {
  return shape.need.fitsIn(room) ? std::min(shape.need.timesIn(room), mostOnOneNode(shape)) : 0;
}

}  // namespace

int64_t seatsIn(Space space, Partition& partition, const Shape& shape, int64_t enough) {
  SeatCounts& counts = partition.seats;
  if (std::exchange(counts.asOf, partition.nodeChanges) != partition.nodeChanges) {
    counts.byKind.clear();
  }
  const bool free = space == Space::kFree;
  SeatCounts::Count& count =
      counts.byKind[{shape.need, shape.features, mostOnOneNode(shape) == 1, free}];
  if (count.isWhole || count.seats >= enough) {
    return count.seats;
  }
  // At least doubling it bounds how often the same nodes are counted again.
  enough = std::max(enough, 2 * std::exchange(count.seats, 0));
  const auto reachesEnough = [&](size_t slot) {
    const Node& node = *partition.pool.nodes[slot];
    ++partition.steps;
    count.seats += seatsWithin(free ? node.free() : node.reservable(), shape);
    return count.seats >= enough;
  };
  const FreeSpace& index = free ? partition.pool.space : partition.reservable;
  count.isWhole = !index.find(shape.need, true, reachesEnough, shape.features);
  return count.seats;
}

int64_t idleSeatsOf(const Hold& hold, const Shape& shape) {
  int64_t seats = 0;
  for (const auto& [node, count] : hold.parts) {
    if (const int64_t unused = seatsWithin(node->unused(), shape); unused > 0) {
      seats += unused - seatsWithin(node->free(), shape);
    }
  }
  return seats;
}

int64_t drainedSeatsOf(const Hold& hold, const Shape& shape) {
  int64_t seats = 0;
  for (const auto& [node, count] : hold.parts) {
    seats += seatsWithin(node->capacity.without(node->masters), shape);
  }
  return seats;
}

}  // namespace heddle::scheduler
