#include "runtime/store/backup/backup_inputs.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "runtime/net/sockets.hpp"

namespace heddle {
namespace {

Checksums checksumsIn(const Sqlite& backup, const std::string& name) {
  if (backup.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'checksums'") == 0) {
    return std::nullopt;
  }
  Sqlite::Statement row(backup, "SELECT lines FROM checksums WHERE name = ?");
  return row.with(name).step() ? Checksums(row.bytes(0)) : std::nullopt;
}

// No descriptor if its application has finished meanwhile.
Fd openUnlessGone(const Path& input) {
  Fd file(open(input.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 && errno != ENOENT) {
    throwSystemError("open " + input.string());
  }
  return file;
}

std::string inputDamage(const std::string& name, const Path& place) {
  if (isShippedFile(name)) {
    return fmt::format(
        "the shipped file {} in {} is damaged; its application will fail, so submit that again",
        name, place.string());
  }
  // A batch that has ended keeps its input for the tasks that it never started.
  return fmt::format(
      "the input {} in {} is damaged; if its batch has ended, only the inputs of tasks that never "
      "started are lost; if not, it will fail there, so submit it again",
      name, place.string());
}

}  // namespace

void OpenInputs::openNew() {
  raiseDescriptorLimit();
  for (const std::string& name : kept_.names()) {
    if (Fd file = openUnlessGone(kept_.pathOf(name)); file.get() >= 0) {
      Input& input = inputs_[name];
      input.file = std::move(file);
      if (!input.checksums) {
        input.checksums = kept_.checksums(name);
      }
    }
  }
}

void OpenInputs::copyInto(const Sqlite& backup) const {
  backup.run(
      "CREATE TABLE inputs(name BLOB NOT NULL, bytes BLOB NOT NULL);"
      "CREATE TABLE checksums(name BLOB PRIMARY KEY, lines BLOB NOT NULL)");
  backup.transact([&] {
    for (const auto& entry : inputs_) {
      const std::string& name = entry.first;
      // In pages, so that a file of any size takes little memory.
      forEachPage(entry.second.file, [&](std::string_view page) {
        Sqlite::Statement(backup, "INSERT INTO inputs VALUES(?, ?)").with(name, page).step();
      });
      if (const Checksums& lines = entry.second.checksums) {
        Sqlite::Statement(backup, "INSERT INTO checksums VALUES(?, ?)").with(name, *lines).step();
      }
    }
  });
}

void restoreInputs(const Sqlite& backup, const Path& folder) {
  const Inputs inputs(folder);
  Fd file;
  for (Sqlite::Statement rows(backup, "SELECT name, bytes FROM inputs ORDER BY rowid");
       rows.step();) {
    const Path path = inputs.pathOf(Path(rows.bytes(0)).filename());
    if (file.get() < 0) {
      unlink(path.c_str());
      inputs.setChecksums(path.filename(), checksumsIn(backup, path.filename()));
      file = openFile(path, O_WRONLY | O_CREAT);
    }
    const bool isLast = rows.bytes(1).size() < limits::kPageBytes;
    if (!writeAll(file, rows.bytes(1)) || (isLast && fdatasync(file) < 0)) {
      throwSystemError("write " + path.string());
    }
    if (isLast) {
      file = nullptr;
    }
  }
  syncPath(inputs.pathOf(""));
}

std::vector<std::string> damagedInputs(const Sqlite& backup) {
  std::vector<std::string> damage;
  Sqlite::Statement rows(backup, "SELECT name, bytes FROM inputs ORDER BY rowid");
  for (bool more = rows.step(); more;) {
    const std::string name(rows.bytes(0));
    InputCheck input(name, checksumsIn(backup, name));
    for (; more && rows.bytes(0) == name; more = rows.step()) {
      input.add(rows.bytes(1));
    }
    if (!input.passes()) {
      damage.push_back(inputDamage(name, backup.file()));
    }
  }
  return damage;
}

std::vector<std::string> damagedInputs(const Path& folder) {
  std::vector<std::string> damage;
  if (!std::filesystem::exists(folder / "inputs")) {
    return damage;
  }
  const Inputs kept(folder);
  for (const std::string& name : kept.names()) {
    if (const Fd file = openUnlessGone(kept.pathOf(name)); file.get() >= 0) {
      InputCheck input(name, kept.checksums(name));
      forEachPage(file, [&](std::string_view page) { input.add(page); });
      if (!input.passes()) {
        damage.push_back(inputDamage(name, kept.pathOf(name).parent_path()));
      }
    }
  }
  return damage;
}

}  // namespace heddle
