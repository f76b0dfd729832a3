// `heddle run --detach`, over HTTP.

#include "runtime/auth/authority.hpp"
#include "runtime/client/submit/app_spec.hpp"
#include "runtime/client/submit/environment.hpp"
#include "runtime/client/submit/task_list.hpp"
#include "runtime/client/submit/uploads.hpp"
#include "runtime/config/units.hpp"
#include "runtime/http/routes.hpp"
#include "runtime/os/digest.hpp"

namespace heddle::http {
namespace {

Command commandIn(const Fields& body) {
  body.require("command");
  Command command{.arguments = body.texts("command"),
                  .environment = {"PATH=/usr/local/bin:/usr/bin:/bin"},
                  .directory = body.text("directory")};
  if (!command.directory.empty() && !command.directory.starts_with('/')) {
    throw Error("directory: give the full path");
  }
  const Fields variables = body.object("env");
  for (const std::string& name : variables.names()) {
    if (name.find('=') != std::string::npos) {
      throw Error("env: '{}' cannot name a variable", name);
    }
    command.environment.push_back(parseVariable(name + "=" + variables.text(name)));
  }
  if (body.has("time_limit")) {
    command.timeLimit = body.parsed("time_limit", parseDuration);
  }
  return command;
}

Submission::Batch batchIn(const Fields& body) {
  Submission::Batch batch{
      .retries = static_cast<uint32_t>(body.number("retries", 0, 0, limits::kRetries))};
  if (body.has("array") && body.has("lines")) {
    throw Error("give either array or lines, not both");
  }
  if (body.has("array")) {
    body.parsed("array", [&](const std::string& range) { parseArray(range, batch); });
  } else if (body.has("lines")) {
    parseLines(fmt::format("{}", fmt::join(body.texts("lines"), "\n")), "lines",
               InlineScripts(body.texts("command")), batch);
  }
  return batch;
}

Submission submissionIn(const Fields& body) {
  body.allowOnly({"command", "name", "queue", "priority", "cores", "memory", "gpus", "array",
                  "lines", "retries", "gang", "time_limit", "after", "label", "hosts", "env",
                  "directory", "key"});
  Submission submission{.master = wire::MasterKind::BATCH,
                        .name = body.text("name"),
                        .queue = body.text("queue"),
                        .priority = static_cast<int32_t>(
                            body.number("priority", 0, -limits::kPriority, limits::kPriority)),
                        .command = commandIn(body),
                        .size = {body.has("cores") ? body.parsed("cores", parseMilliCores) : 0,
                                 body.has("memory") ? body.parsed("memory", parseMemoryMib) : 0},
                        .batch = batchIn(body),
                        .constraints = {.label = body.text("label"),
                                        .hosts = body.texts("hosts"),
                                        .strict = !body.texts("hosts").empty(),
                                        .gang = body.flag("gang")}};
  submission.size.set(kGpu, body.number("gpus", 0, 0, limits::kGpus));
  std::ranges::transform(body.texts("after"), std::back_inserter(submission.after), AppId::parse);
  return submission;
}

}  // namespace

Reply submitBatch(Request& request) {
  const Fields body = request.fields();
  const Submission submission = submissionIn(body);
  const std::string key =
      body.has("key") ? Digest().add(body.text("key")).hex().substr(0, 32) : randomHex(32);
  if (request.manager.who().getReadOnly()) {
    // The manager refuses and audits that, but takes no upload to go with it.
    request.manager.call([](Draft out) { out.initSubmit(); });
  }
  uploadLines(key, submission.batch.lines, [&](const Message& part) {
    request.manager.callAll({part}, ConnectionKind::kBulk, std::chrono::minutes(1));
  });
  const Message reply = request.manager.call([&](Draft out) {
    out.initSubmit().setKey(key);
    writeAppSpec(submission, out.getSubmit().initSpec());
  });
  Reply created = Reply::of(toJson(reply->getApp()), 201);
  created.headers.emplace_back("Location",
                               "/api/v1/apps/" + AppId::from(reply->getApp().getId()).text());
  return created;
}

}  // namespace heddle::http
