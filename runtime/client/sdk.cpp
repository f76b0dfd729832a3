#include "runtime/client/sdk.hpp"

#include "actors/appmaster/sdk/master_actor.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/client/connection/wire_client.hpp"
#include "runtime/host/supervisor.hpp"

namespace heddle {
namespace {

int runMaster(EventLoop& loop, AppId app, const Dial& dial, const std::shared_ptr<Master>& master) {
  Supervisor supervisor(loop, 1, Supervisor::OnCrash::kExit, [&] {
    return std::vector<Member>{{Address::kMain, "master", [app, master](Context& context) {
                                  return std::make_unique<MasterActor>(context, app, master);
                                }}};
  });
  Tasks connection;
  connection.add(supervisor.keepAttached(dial, wire::Role::MANAGER));
  return loop.wait(supervisor.exitStatus());
}

}  // namespace

int runManaged(const std::shared_ptr<Master>& master) {
  const Credential credential = containerCredential(wire::Role::MASTER);
  EventLoop loop;
  return runMaster(
      loop, AppId::from(credential->getToken().getIdentity().getContainer().getApp()),
      [&] { return dialRemote(loop, credential, ConnectionKind::kControl); }, master);
}

int runUnmanaged(Client& client, Submission submission, const std::shared_ptr<Master>& master) {
  submission.master = wire::MasterKind::UNMANAGED;
  const AppId app = client.submit(submission).id;
  WireClient& connection = client.connection();
  EventLoop& loop = connection.loop();
  EventLoop::captureInterrupts();
  Tasks interrupt;
  interrupt.add(loop.onInterrupt().then([&] {
    interrupt.add(connection.kill(app));
    return loop.onInterrupt().then([] { _exit(1); });
  }));
  try {
    return runMaster(
        loop, app, [&] { return dialAsUser(loop, connection.home(), ConnectionKind::kControl); },
        master);
  } catch (const Error&) {
    loop.wait(
        connection.kill(app));  // It has no next attempt, so do not leave its workers running.
    throw;
  }
}

}  // namespace heddle
