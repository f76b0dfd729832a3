#pragma once

#include "runtime/store/database.hpp"

namespace heddle {

// The replica is damaged, or its disk refuses. It is not an Error, which would be taken for
// etcd's refusal.
struct ReplicaFailure : std::runtime_error {
  using runtime_error::runtime_error;
};

// This machine's copy of the records in etcd, which answers all reads. It is only a cache: after a
// crash it may be empty, or lack its latest lists of changes. Any call may throw ReplicaFailure.
class Replica {
public:
  virtual ~Replica() = default;

  // Whole or not at all.
  virtual void apply(capnp::List<wire::Change>::Reader changes) = 0;
  virtual void scan(const std::string& from, const std::string& until,
                    const Database::Visitor& visit) = 0;
  // Makes it empty, and sound again after a failure.
  virtual void clear() = 0;
  // Removes every trace of the records that have been erased.
  virtual void scrub() = 0;
  // As a Database's.
  virtual std::string shortage() = 0;
};

}  // namespace heddle
