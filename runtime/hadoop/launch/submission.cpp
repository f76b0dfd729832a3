#include "runtime/hadoop/launch/submission.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "actors/model/limits.hpp"
#include "runtime/client/submit/app_spec.hpp"

namespace heddle::yarn {

void MasterNodes::consider(wire::NodeSpec::Reader node) {
  if (node.hasGateway()) {
    anyGateway_ = true;
  } else {
    withoutGateway_.push_back(str(node.getName()));
  }
}

std::vector<std::string> MasterNodes::toAvoid() const {
  return anyGateway_ ? withoutGateway_ : std::vector<std::string>();
}

void writeSubmission(const SubmissionContext& context, const MasterNodes& nodes,
                     wire::AppSpec::Builder out) {
  Submission submission{.name = context.name,
                        .queue = context.queue == "default" ? "" : context.queue,
                        .priority = context.priority,
                        .size = context.masterSize,
                        .keepContainers = context.keepContainers,
                        .constraints = {.label = context.masterLabel, .avoid = nodes.toAvoid()}};
  if (context.maxAttempts > 0) {
    submission.maxAttempts =
        static_cast<uint32_t>(std::min<int64_t>(context.maxAttempts, limits::kAttempts));
  }
  writeAppSpec(submission, out);

  // The rest is what only YARN's applications have.
  describeMaster(context.master, context.id.text(), out);
  out.setType(context.type);
  std::vector<std::string> tags = context.tags;
  std::ranges::for_each(tags, [](std::string& tag) { absl::AsciiStrToLower(&tag); });
  copyInto(out.initTags(tags.size()), tags);
}

}  // namespace heddle::yarn
