#pragma once

#include "actors/core/inbox.hpp"

namespace heddle::manager {

// All that the manager takes, by sender.

// Manager.
HEDDLE_INBOX(FromHost, TICK, OPENED, CLOSED);
HEDDLE_INBOX(FromStore, STORE_REPLY);

// SchedulerHandler.
HEDDLE_INBOX(FromScheduler, PLACED, PREEMPT, PREEMPTION_WARNING, APP_HEADROOM, TOO_MANY_ASKS,
             EXPLANATION, QUEUES, OVERVIEW, SET_TIME_LIMIT);

// ClientHandler. A user may also be an unmanaged master.
HEDDLE_INBOX(UserQuery, GET_INFO, GET_OVERVIEW, GET_CONFIG, LIST_APPS, FIND_APPS, WATCH_APP,
             LIST_TASKS, FIND_TASKS, LIST_CONTAINERS, LIST_NODES, LIST_NODE_CONTAINERS, AWAIT_NODE,
             LIST_QUEUES, LIST_CREDENTIALS, WHY, DRY_RUN, GET_SPEC);
HEDDLE_INBOX(UserCommand, RESERVE_APP, SUBMIT, MOVE, PRIORITISE, KILL, SIGNAL_APP);
HEDDLE_INBOX(SteeringCommand, HOLD_APP, UPDATE_APP, CANCEL_TASKS);
HEDDLE_INBOX(CredentialRequest, ISSUE_TOKEN, LIST_TOKENS, REVOKE, RENEW_CREDENTIAL);
HEDDLE_INBOX(AdminCommand, RELOAD, RELEASE_APP, DRAIN_NODE, RESUME_NODE, RETIRE_NODE, ENROL_NODE,
             ISSUE_CREDENTIAL);
HEDDLE_INBOX(FromJoiner, JOIN_NODE, HEARTBEAT);

// MasterHandler. The second is taken only from a master that runs tasks.
HEDDLE_INBOX(FromMaster, REGISTER_MASTER, HEARTBEAT, ASK, CHECK_PLACES, AVOID, LAUNCH, KEEP_BLOCK,
             DROP_BLOCK, RELEASE, PROGRESS, CONTACT, POST, FINISH);
HEDDLE_INBOX(FromTaskMaster, RECORD_TASK, YIELD, READ_LINES);

// WorkerHandler.
HEDDLE_INBOX(FromWorker, HEARTBEAT, POST);

// NodeHandler. A node may also speak for a master, on a connection of its own.
HEDDLE_INBOX(FromNode, REGISTER_NODE, HEARTBEAT, CONTAINER_ENDED, CONTAINER_CHANGED, HEALTH_PROBLEM,
             FOR_MASTER);

}  // namespace heddle::manager
