#include "actors/manager/handlers/worker_handler.hpp"

#include "actors/manager/inbox.hpp"

namespace heddle::manager {

void WorkerHandler::receive(Address from, Who who, Received message) {
  const ContainerId id = ContainerId::from(who.getContainer());
  const App* app = cluster_.apps().find(id.app);
  if (app == nullptr || app->finished()) {
    cluster_.outbox().dismiss(from, "its application is over");
    return;
  }
  const ContainerRow* row = cluster_.containers().find(id);
  if (row == nullptr) {
    return;  // Its node has yet to report it, or it is stale. It will repeat itself.
  }
  ContainerTable::setWorker(*row, from);
  switch (kindIn<FromWorker>(message)) {
    case FromWorker::HEARTBEAT: break;
    case FromWorker::POST:
      if (ContainerId::from(message.getPost().getWorker()) == id &&
          sizeInBytes(message) <= limits::kPageBytes) {
        cluster_.outbox().send(app->master.listener(), Message(message));
      }
      break;
  }
}

void WorkerHandler::onClosed(Address from, Who who) {
  const ContainerRow* row = cluster_.containers().find(ContainerId::from(who.getContainer()));
  if (row != nullptr && row->worker == from) {
    ContainerTable::setWorker(*row, Address::kNobody);
  }
}

}  // namespace heddle::manager
