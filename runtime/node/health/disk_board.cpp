#include "runtime/node/health/disk_board.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <sys/mman.h>
#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/error.hpp"
#include "actors/model/ids.hpp"

namespace heddle {
namespace {

Path linkToBoard(const NodeFolder& folder) {
  return folder.root / "keeper.board";
}

}  // namespace

DiskBoard::DiskBoard(NodeFolder folder)
    : folder_(std::move(folder)),
      memory_(check(memfd_create("heddle-board", MFD_CLOEXEC), "create shared memory")) {
  check(fchmod(memory_, kPrivateFile), "protect shared memory");
  check(ftruncate(memory_, sizeof(Table)), "size shared memory");
  void* pages = mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, memory_, 0);
  if (pages == MAP_FAILED) {
    throwSystemError("map memory");
  }
  table_.reset(static_cast<Table*>(pages));
  // A node that cannot make the link still runs, unseen by the others.
  const Path link = linkToBoard(folder_);
  unlink(link.c_str());
  std::ignore =
      symlink(fmt::format("/proc/{}/fd/{}", getpid(), memory_.get()).c_str(), link.c_str());
}

DiskBoard::~DiskBoard() {
  unlink(linkToBoard(folder_).c_str());
}

void DiskBoard::Unmap::operator()(Table* table) const {
  munmap(table, sizeof(Table));
}

// Null if its keeper is not running. A dead keeper's link may lead to any process's file, so that
// is checked before it is opened.
DiskBoard::Mapping DiskBoard::mapBoardOf(const NodeFolder& other) {
  const Fd found(open(linkToBoard(other).c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (fstat(found.get(), &status) < 0 || status.st_mode != (S_IFREG | kPrivateFile) ||
      status.st_uid != geteuid() || status.st_nlink != 0 ||
      std::cmp_not_equal(status.st_size, sizeof(Table))) {
    return nullptr;
  }
  const Fd memory(open(fmt::format("/proc/self/fd/{}", found.get()).c_str(), O_RDONLY | O_CLOEXEC));
  void* pages = mmap(nullptr, sizeof(Table), PROT_READ, MAP_SHARED, memory.get(), 0);
  return Mapping(pages == MAP_FAILED ? nullptr : static_cast<Table*>(pages));
}

void DiskBoard::forEachNode(
    const std::function<void(const NodeFolder&, std::span<const Row>)>& visit) const {
  std::set<Path> roots{folder_.root};
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder_.root.parent_path(), gone);
       entry != end(entry); entry.increment(gone)) {
    roots.insert(entry->path());
  }
  for (const Path& root : roots) {
    const Mapping other = root == folder_.root ? nullptr : mapBoardOf({root});
    if (const Table* table = root == folder_.root ? table_.get() : other.get()) {
      visit({root}, std::span(table->rows).first(std::min(table->used.load(), table->rows.size())));
    }
  }
}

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

void DiskBoard::Row::noteFilledDisk(node::Instant when) {
  filledBy_ = user_.load();
  filledAt_ = when.time_since_epoch().count();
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

std::vector<NodeFolder> DiskBoard::nodes() const {
  std::vector<NodeFolder> all;
  forEachNode([&](const NodeFolder& each, std::span<const Row> /*rows*/) { all.push_back(each); });
  return all;
}

std::vector<node::ScratchNote> DiskBoard::notes(const Path& where, const Row* own) const {
  std::vector<node::ScratchNote> all;
  forEachNode([&](const NodeFolder& each, std::span<const Row> rows) {
    if (!areOnOneDisk(where, each.work())) {
      return;
    }
    for (const Row& row : rows) {
      if (row.container_ != 0) {
        const node::Instant asOf{node::Instant::duration(row.asOf_.load())};
        all.push_back({row.user_, {row.bytes_, row.files_}, asOf, &row == own});
      }
    }
  });
  return all;
}

std::map<uint64_t, bool> DiskBoard::running() const {
  std::map<uint64_t, bool> all;
  forEachNode([&](const NodeFolder& /*each*/, std::span<const Row> rows) {
    for (const Row& row : rows) {
      if (const uint64_t key = row.container_; key != 0) {
        all.emplace(key, row.awaitsReader_.load());
      }
    }
  });
  return all;
}

bool DiskBoard::wasFilledByOther(const Path& where, uid_t user, node::Instant since) const {
  bool filled = false;
  forEachNode([&](const NodeFolder& each, std::span<const Row> rows) {
    const auto filledIt = [&](const Row& row) {
      return row.filledAt_ > since.time_since_epoch().count() && row.filledBy_ != user;
    };
    filled = filled || (std::ranges::any_of(rows, filledIt) && areOnOneDisk(where, each.work()));
  });
  return filled;
}

bool areOnOneDisk(const Path& one, const Path& other) {
  struct stat first{};
  struct stat second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

uint64_t DiskBoard::keyOf(const std::string& containerId) {
  return std::hash<std::string>()(containerId) | 1U;
}

}  // namespace heddle
