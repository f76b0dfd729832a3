#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "actors/node/container/driver.hpp"
#include "runtime/config/home.hpp"

namespace heddle {

// Where a node's shepherds show each other what their containers have on its disks. It is memory
// that the keeper shares with its children, so it works on a full disk and costs no system call.
// Each row has one writer: its shepherd, or the keeper once that has gone. The nodes of one home
// usually share a disk, so they read each other's boards too.
class DiskBoard {
public:
  class Row {
  public:
    // Nobody waits for its figures until it first publishes some, as its command starts.
    void begin(wire::Container::Reader container, uid_t user, bool awaitsReader);
    void publish(const node::DiskUse& use, node::Instant asOf);
    // Its user's containers had used up the disk, until `when`. This outlasts the container.
    void noteFilledDisk(node::Instant when);
    void end() { container_ = 0; }

  private:
    friend DiskBoard;

    std::atomic<uint64_t> container_;  // Its `keyOf`. Zero if there is none.
    std::atomic<uint64_t> bytes_;
    std::atomic<uint64_t> files_;
    std::atomic<node::Instant::rep> asOf_;
    std::atomic<node::Instant::rep> filledAt_;
    std::atomic<uid_t> filledBy_;
    std::atomic<uid_t> user_;
    std::atomic<bool> awaitsReader_;
  };

  // The keeper's own. It leaves a link in the node's folder, by which other nodes find it.
  explicit DiskBoard(NodeFolder folder);
  ~DiskBoard();

  // For the keeper, before it starts a shepherd and after that has gone. Throws Error if all rows
  // are taken.
  Row& take();
  void giveBack(Row& row);

  // The home's running nodes, this one included, in an order that all of them see.
  [[nodiscard]] std::vector<NodeFolder> nodes() const;
  // Of the containers of those nodes whose private folders are on the disk of `where`.
  [[nodiscard]] std::vector<node::ScratchNote> notes(const Path& where, const Row* own) const;
  // Of all their containers, by key: whether a client streams its output.
  [[nodiscard]] std::map<uint64_t, bool> running() const;
  [[nodiscard]] bool wasFilledByOther(const Path& where, uid_t user, node::Instant since) const;
  static uint64_t keyOf(const std::string& containerId);

  // What anyone last saw free on the disk of this node's private folders.
  void noteFreeBytes(uint64_t bytes) const { table_->freeBytes = bytes; }
  [[nodiscard]] uint64_t freeBytes() const { return table_->freeBytes; }

private:
  // Keepers of different versions read each other's, so a new layout needs a new name for the link.
  struct Table {
    std::atomic<size_t> used;  // No later row has ever been taken.
    std::atomic<uint64_t> freeBytes;
    std::array<Row, 16'384> rows;
  };
  struct Unmap {
    void operator()(Table* table) const;
  };
  using Mapping = std::unique_ptr<Table, Unmap>;

  static Mapping mapBoardOf(const NodeFolder& other);
  void forEachNode(const std::function<void(const NodeFolder&, std::span<const Row>)>& visit) const;

  NodeFolder folder_;
  Fd memory_;
  Mapping table_;
  std::vector<Row*> spare_;
};

bool areOnOneDisk(const Path& one, const Path& other);

}  // namespace heddle
