#pragma once

#include <optional>

#include "runtime/store/etcd/replica.hpp"
#include "runtime/store/sqlite/sqlite_database.hpp"

namespace heddle {

// A replica in a folder of its own. Nothing waits for the disk, so a loss of power could leave the
// file wrong in ways that no check finds; it is therefore used only until the machine restarts.
class SqliteReplica final : public Replica {
public:
  // Waits for an earlier user of the folder, such as the actor of a manager that is restarting.
  explicit SqliteReplica(Path folder);
  ~SqliteReplica() noexcept override = default;

  void apply(capnp::List<wire::Change>::Reader changes) override;
  void scan(const std::string& from, const std::string& until,
            const Database::Visitor& visit) override;
  void clear() override;
  void scrub() override;
  std::string shortage() override;

private:
  template <class Work>
  void use(const Work& work);
  void claimFolder();

  Path folder_;
  Path file_;
  Fd claim_;
  std::optional<SqliteDatabase> database_;
};

}  // namespace heddle
