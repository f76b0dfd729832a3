#include "runtime/manager/relay_thread.hpp"

#include "runtime/manager/network_threads.hpp"

namespace heddle {

RelayThread::RelayThread(TaskLoop& owner, const Path& folder, bool takesUploads,
                         const Owned<wire::Config>& config, AuditLog& audit, Supervisor& supervisor)
    : owner_(owner),
      thread_("relay", owner),
      relay_(Remote<Relay>::make(thread_.port(), folder, takesUploads, config,
                                 Remote(owner.port(), &audit), Remote(owner.port(), &supervisor))) {
}

Gate::Admitted RelayThread::serve(const Gate::Entrant& entrant) {
  const Handover handover(thread_.port(), entrant);
  return {handover.control,
          relay_.run(owner_, [open = handover.open, who = entrant.who](Relay& relay) {
            return relay.serve(open, who);
          })};
}

void RelayThread::track(const std::string& node, Gate::Admitted& agent) {
  const uint64_t number = ++agentsTracked_;
  relay_.post([node, number, control = agent.control](Relay& relay) {
    relay.nodes().track(node, number, control);
  });
  agent.ended = agent.ended.attach(kj::defer([this, node, number] {
    relay_.post([node, number](Relay& relay) { relay.nodes().untrack(node, number); });
  }));
}

void RelayThread::configure(const Owned<wire::Config>& config) {
  relay_.post([config](Relay& relay) { relay.configure(config); });
}

void RelayThread::dropUpload(const std::string& input) {
  relay_.post([input](Relay& relay) { relay.dropUpload(input); });
}

}  // namespace heddle
