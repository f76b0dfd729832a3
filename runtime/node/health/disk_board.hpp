#pragma once

#include <array>
#include <atomic>
#include <map>
#include <vector>

#include "actors/node/container/driver.hpp"
#include "runtime/os/process.hpp"

namespace heddle {

// Where a node's shepherds show each other what their containers have on its disks. It is memory
// that the keeper shares with its children, so it works on a full disk and costs no system call.
// Each row has one writer: its shepherd, or the keeper once that has gone.
class DiskBoard {
public:
  class Row {
  public:
    // Nobody waits for its figures until it first publishes some, as its command starts.
    void begin(wire::Container::Reader container, uid_t user, bool awaitsReader);
    void publish(const node::DiskUse& use, node::Instant asOf);
    void end() { container_ = 0; }

  private:
    friend DiskBoard;

    std::atomic<uint64_t> container_;  // Its `keyOf`. Zero if there is none.
    std::atomic<uint64_t> bytes_;
    std::atomic<uint64_t> files_;
    std::atomic<node::Instant::rep> asOf_;
    std::atomic<uid_t> user_;
    std::atomic<bool> awaitsReader_;
  };

  // For the keeper, before it starts a shepherd and after that has gone. Throws Error if all rows
  // are taken.
  Row& take();
  void giveBack(Row& row);

  [[nodiscard]] std::vector<node::ScratchNote> notes(const Row* own) const;
  // By key: whether a client streams its output.
  [[nodiscard]] std::map<uint64_t, bool> running() const;
  static uint64_t keyOf(const std::string& containerId);

private:
  struct Table {
    std::atomic<size_t> used;  // No later row has ever been taken.
    std::array<Row, 16'384> rows;
  };

  Shared<Table> table_;
  std::vector<Row*> spare_;
};

}  // namespace heddle
