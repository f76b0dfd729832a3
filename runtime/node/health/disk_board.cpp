#include "runtime/node/health/disk_board.hpp"

#include <functional>
#include <span>

#include "actors/model/error.hpp"
#include "actors/model/ids.hpp"

namespace heddle {

void DiskBoard::Row::begin(wire::Container::Reader container, uid_t user, bool awaitsReader) {
  publish({}, node::kNever);
  user_ = user;
  awaitsReader_ = awaitsReader;
  container_ = keyOf(ContainerId::of(container).text());
}

void DiskBoard::Row::publish(const node::DiskUse& use, node::Instant asOf) {
  bytes_ = use.bytes;
  files_ = use.files;
  asOf_ = asOf.time_since_epoch().count();  // Last, so that no reader takes old figures for new.
}

DiskBoard::Row& DiskBoard::take() {
  if (!spare_.empty()) {
    Row* row = spare_.back();
    spare_.pop_back();
    return *row;
  }
  Table& table = *table_;
  if (table.used == table.rows.size()) {
    throw Error("cannot run more than {} containers at once", table.rows.size());
  }
  return table.rows.at(table.used++);
}

void DiskBoard::giveBack(Row& row) {
  row.end();
  spare_.push_back(&row);
}

std::vector<node::ScratchNote> DiskBoard::notes(const Row* own) const {
  std::vector<node::ScratchNote> all;
  for (const Row& row : std::span((*table_).rows).first((*table_).used)) {
    if (row.container_ != 0) {
      const node::Instant asOf{node::Instant::duration(row.asOf_.load())};
      all.push_back({row.user_, {row.bytes_, row.files_}, asOf, &row == own});
    }
  }
  return all;
}

std::map<uint64_t, bool> DiskBoard::running() const {
  std::map<uint64_t, bool> all;
  for (const Row& row : std::span((*table_).rows).first((*table_).used)) {
    if (const uint64_t key = row.container_; key != 0) {
      all.emplace(key, row.awaitsReader_.load());
    }
  }
  return all;
}

uint64_t DiskBoard::keyOf(const std::string& containerId) {
  return std::hash<std::string>()(containerId) | 1U;
}

}  // namespace heddle
