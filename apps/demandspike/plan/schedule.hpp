#pragma once

#include <optional>

#include "apps/demandspike/plan/shape.hpp"

namespace demandspike {

// When each request of a run is due. It is a formula, so every process has the same one, and it
// takes no more memory for more requests. A closed loop's schedule is empty.
class Schedule {
public:
  explicit Schedule(const Shape& shape);

  [[nodiscard]] uint64_t size() const { return size_; }

  // Requests are numbered from zero. kNever past the last.
  [[nodiscard]] Time due(uint64_t number) const;

  [[nodiscard]] uint64_t dueBefore(Time moment) const;

private:
  struct Segment {
    Stage stage;
    Time start;
    double before;  // The area under the rate so far, in requests.
  };

  std::vector<Segment> segments_;  // Pauses are left out.
  uint64_t size_ = 0;
};

// One worker's part of a run: the requests whose number is `index` modulo `count`.
struct Share {
  uint32_t index = 0;
  uint32_t count = 1;

  // How many of the first `total` numbers are in it.
  [[nodiscard]] uint64_t of(uint64_t total) const { return (total + count - 1 - index) / count; }

  DEMANDSPIKE_FIELDS(Share, index, count)
};

struct Ticket {
  uint64_t number = 0;  // Unique in the run.
  Time due{};
};

// Hands out one share's requests as they fall due. `outstanding` is how many of them have no
// outcome yet, which only a closed loop heeds.
class Pacer {
public:
  // Begins at `from`. The share's earlier workers accounted for `done` requests.
  Pacer(const Shape& shape, Share share, Time from, uint64_t done);

  std::optional<Ticket> take(Time now, size_t outstanding);
  void stop() { left_ = 0; }

  // kNever if only an outcome can bring the next, or there is none.
  [[nodiscard]] Time nextDue(size_t outstanding) const;

  // No request still to be taken is due before this.
  [[nodiscard]] Time horizon(Time now) const;

  [[nodiscard]] bool exhausted(Time now) const { return left_ == 0 || (closed_ && now >= end_); }

private:
  Schedule schedule_;
  bool closed_;
  uint32_t stride_;
  size_t concurrency_;
  Time end_;
  uint64_t next_ = 0;
  uint64_t left_ = 0;
  Time nextDue_;
};

}  // namespace demandspike
