// Submits what rerun.cpp has planned.

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/client/submit/rerun.hpp"
#include "runtime/client/submit/uploads.hpp"
#include "runtime/os/digest.hpp"

namespace heddle {
namespace {

std::vector<Owned<wire::ShippedFile>> shipAgain(const std::vector<RerunFile>& files,
                                                const std::string& key,
                                                const Submitter& submitter) {
  std::vector<Shipment> shipments;
  for (const RerunFile& file : files) {
    if (!file.shipment.source.empty()) {
      shipments.push_back(file.shipment);
    }
  }
  const auto shipped = shipFiles(shipments, key, submitter.bulk);
  auto next = shipped.begin();
  std::vector<Owned<wire::ShippedFile>> listed;
  for (const RerunFile& file : files) {
    const auto keepSettings = [&](wire::ShippedFile::Builder out) {
      if (file.stored) {
        out.setLabel(file.stored->getLabel());
        out.setReadOnly(file.stored->getReadOnly());
      }
    };
    listed.push_back(file.shipment.source.empty() ? file.stored : (next++)->with(keepSettings));
  }
  return listed;
}

AppReport submitStep(const Submitter& submitter, const RerunStep& step, const std::string& key,
                     const std::vector<AppReport>& started) {
  const auto files = shipAgain(step.files, key, submitter);
  uploadLines(key, step.inputs, [&](const Message& part) { submitter.bulk({part}); });
  const Message reply = submitter.ask([&](Draft out) {
    out.initSubmit().setKey(key);
    out.getSubmit().setSpec(*linkedSpec(step, started));
    if (!step.inputs.empty()) {
      out.getSubmit().getSpec().getMaster().getBatch().setInputBytes(step.inputs.size());
    }
    copyInto(out.getSubmit().getSpec().initFiles(files.size()), files);
  });
  return AppReport(reply->getApp());
}

}  // namespace

std::string keyForRerunOf(const AppReport& earlier, const std::string& key) {
  return Digest()
      .add(fmt::format("rerun {} {}", earlier->getId().getNumber(), key))
      .hex()
      .substr(0, 32);
}

Owned<wire::AppSpec> linkedSpec(const RerunStep& step, const std::vector<AppReport>& started) {
  const auto write = [&](const std::vector<RerunStep::Awaited>& awaited,
                         capnp::List<wire::AppId>::Builder list) {
    for (unsigned index = 0; index < list.size(); ++index) {
      const RerunStep::Awaited& one = awaited[index];
      (one.app.number != 0 ? one.app : AppId::from(started.at(one.step)->getId()))
          .write(list[index]);
    }
  };
  return step.spec.with([&](wire::AppSpec::Builder out) {
    out.disownFiles();
    write(step.after, out.initAfter(step.after.size()));
    write(step.afterAny, out.initAfterAny(step.afterAny.size()));
    write(step.afterFailure, out.initAfterFailure(step.afterFailure.size()));
  });
}

std::vector<AppReport> submitRerun(const Submitter& submitter, const RerunPlan& plan) {
  std::vector<AppReport> started;
  std::vector<uint32_t> numbers;
  for (const RerunStep& step : plan.steps) {
    const uint32_t earlier = step.earlier->getId().getNumber();
    const std::string ownKey =
        plan.key.empty() ? randomHex(32) : keyForRerunOf(step.earlier, plan.key);
    try {
      started.push_back(submitStep(submitter, step, ownKey, started));
      numbers.push_back(started.back()->getId().getNumber());
    } catch (const Error& error) {
      if (started.empty()) {
        throw;
      }
      throw Error("application {} was not submitted again: {}; those before it were, as {}",
                  earlier, error.what(), fmt::format("{}", fmt::join(numbers, ", ")));
    }
  }
  return started;
}

}  // namespace heddle
