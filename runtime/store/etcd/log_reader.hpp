#pragma once

#include "runtime/store/etcd/etcd_layout.hpp"
#include "runtime/store/etcd/replica.hpp"

// Bringing a replica to the state that a head names. Each group ends by putting a record of its
// number, its id and the id of the group before it. So a replica knows its position, and one that
// is of another cluster, or of a history that a restore of etcd undid, does not fit the log.
namespace heddle {

// The group that follows `head`.
ChangeList makeGroup(capnp::List<wire::Change>::Reader changes, const Head& head,
                     const std::string& id);

// Applies the groups that it lacks. False if it does not fit the log, or they have been erased.
bool followLog(KeyValues& etcd, const Head& head, Replica& replica);

// From nothing. Throws Error if the store is damaged, or etcd no longer has the head's revision.
void rebuildReplica(KeyValues& etcd, const Head& head, Replica& replica);

// Notes that the replica holds what `head` names.
void sealReplica(const Head& head, Replica& replica);

}  // namespace heddle
