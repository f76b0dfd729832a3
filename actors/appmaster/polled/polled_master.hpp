#pragma once

#include "actors/appmaster/session.hpp"
#include "runtime/hadoop/gateway/asks.hpp"
#include "runtime/os/files.hpp"

namespace heddle::hadoop {

// Stands in for one YARN master. The manager pushes its news, and this keeps it until the master
// next calls, so the master notices no restart of the manager.
class Attempt final : public MasterSession {
public:
  // `notes` is a file that lets the next gateway account for the master's containers.
  Attempt(Context& context, const ContainerId& master, Path notes);

  // Each call has two halves, and the second should wait for what the first one names.
  void beginRegistration(const pb::Registration& request);  // `welcomed`
  std::string completeRegistration();
  void beginAllocate(const pb::Allocate& request);  // Briefly, `!expectsGrants`
  std::string completeAllocate(int32_t responseId);
  void beginFinish(const pb::Finish& request);  // `dismissed`

  [[nodiscard]] bool welcomed() const { return welcomed_ || dismissed_; }
  [[nodiscard]] bool expectsGrants() const { return asked_ && granted_.empty() && !refusal_; }
  [[nodiscard]] bool dismissed() const { return dismissed_; }
  [[nodiscard]] int64_t silentTicks() const { return silentTicks_; }

  // Told whenever any of those may have changed.
  std::function<void()> onChange = [] {};

private:
  using Container = Owned<wire::Container>;
  using NodeTokens = google::protobuf::RepeatedPtrField<pb::NodeToken>;

  void receive(Address from, Received message) override;
  void beforeSending() override;
  void afterSending() override { onChange(); }
  void onRegistered(uint32_t attempt) override;
  void onGranted(wire::Grant::Reader grant) override;
  void onGangBroken() override {}
  void onInherited(wire::Container::Reader container) override;
  void onEnded(wire::ContainerReport::Reader report) override;
  void onOther(Received message) override;

  void updateNode(wire::NodeReport::Reader node);
  void setLink(const std::string& link);
  void requireAlive() const;
  [[nodiscard]] bool isRepeat(int32_t responseId) const;
  [[nodiscard]] wire::NodeSpec::Reader nodeOf(wire::Container::Reader container) const;
  pb::Container handOver(wire::Container::Reader container, NodeTokens& tokens);
  void describeNews(pb::Allocated& out);
  void saveNotes() const;

  ContainerId master_;
  Path notes_;
  bool welcomed_ = false;
  bool dismissed_ = false;
  std::optional<std::string> whyOver_;
  int64_t silentTicks_ = 0;

  // From the master.
  Owned<wire::Contact> contact_;
  Asks asks_;
  std::set<std::string> blacklist_;
  std::set<ContainerId> released_;
  float progress_ = 0;
  bool asked_ = false;
  bool avoidChanged_ = false;

  // What it has been told.
  std::map<ContainerId, Container> known_;  // And has not been told the end of.
  std::set<std::string> introduced_;        // The nodes for which it has a token.
  int32_t responseId_ = 0;
  std::string lastResponse_;

  // What it will be told.
  Nodes nodes_;
  Resources headroom_;
  std::map<ContainerId, Owned<wire::Grant>> granted_;
  std::map<ContainerId, Container> inherited_;
  std::vector<Report> ended_;
  std::set<ContainerId> warned_;
  std::set<std::string> changedNodes_;
  std::optional<std::string> refusal_;
};

}  // namespace heddle::hadoop
