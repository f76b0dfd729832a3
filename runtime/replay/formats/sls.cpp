// The traces and topologies of Hadoop's Scheduler Load Simulator, with its defaults.
#include <set>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "actors/model/error.hpp"
#include "runtime/replay/formats/formats.hpp"
#include "runtime/replay/formats/json_records.hpp"

namespace heddle::replay {
namespace {

Resources slsSize(Record& record, const std::string& prefix, int64_t usualCores) {
  Resources size{
      1000 * record.number(prefix + "vcores", 1, limits::kMilliCores / 1000).value_or(usualCores),
      record.number(prefix + "memory-mb", 1, limits::kMemoryMib).value_or(1024 * usualCores)};
  size.set(kGpu, record.number(prefix + "yarn.io/gpu", 0, limits::kGpus).value_or(0));
  return size;
}

constexpr int64_t kSlsNodeCores = 10;
constexpr std::string_view kTasksKey = "job.tasks";

Machine slsNode(std::string name, std::string rack) {
  return {std::move(name), std::move(rack), "", {1000 * kSlsNodeCores, 1024 * kSlsNodeCores}};
}

// A mistyped key must not pass for an absent one.
void noteUnread(const Record& record, Notes& notes) {
  for (const Record::Field& field : record.fields) {
    if (!field.taken) {
      notes.add(fmt::format("of '{}' had no effect", field.key), "use");
    }
  }
}

template <class Item>
void addFrom(const Record& record, Workload& workload, Item item) {
  try {
    workload.add(std::move(item));
  } catch (const Error& error) {
    record.fail(error.what());
  }
}

bool isJob(const Record& record) {
  return std::ranges::any_of(record.fields, [](const Record::Field& field) {
    return field.key.starts_with("job.") || field.key.starts_with("am.");
  });
}

// Any other object that is no job, such as a trace's own description, is noted and skipped.
void refuseOtherFormats(const Record& record) {
  if (record.has("rack") && record.has("nodes")) {
    record.fail("this lists nodes, not jobs; give it to --nodes");
  }
  if (record.has("mapTasks") || record.has("jobID")) {
    record.fail("this is a Rumen trace; convert it with Hadoop's rumen2sls.sh");
  }
  if (record.has("workloads")) {
    record.fail("this is a SYNTH file; describe its jobs in a TOML workload");
  }
}

class SlsReader {
public:
  explicit SlsReader(Workload& workload) : workload_(workload) {}

  void read(Record& record) {
    if (const auto nodes = record.number("num.nodes", 1, kMostNodes)) {
      const int64_t racks = record.number("num.racks", 1, kMostNodes).value_or(1);
      for (int64_t index = 0; index < *nodes; ++index) {
        addNode(record, fmt::format("node{}", index), fmt::format("rack{}", index % racks));
      }
    } else if (!isJob(record)) {
      refuseOtherFormats(record);
    } else if (!record.has(kTasksKey)) {
      workload_.notes.add("left out: there is no \"job.tasks\"", "job");
      return;
    } else if (!record.takeList(kTasksKey)) {
      record.fail("this job has no tasks; list them under \"job.tasks\"");
    } else if (record.list.empty()) {
      workload_.notes.add("left out: the list of tasks is empty", "job");
      return;
    } else {
      const Job job = jobOf(record);
      for (int64_t left = record.number("job.count", 1, kMostJobs).value_or(1); left > 0; --left) {
        addFrom(record, workload_, job);
      }
    }
    noteUnread(record, workload_.notes);
  }

private:
  Job jobOf(Record& record) {
    Job job;
    const auto start = record.number("job.start.ms", 0, kLatest);
    if (!start) {
      record.fail("this job does not say when it is submitted; add \"job.start.ms\"");
    }
    job.submitAt = *start;
    job.user = record.text("job.user").value_or("default");
    job.queue = record.text("job.queue.name").value_or("");
    job.label = record.text("job.label.expression").value_or("");
    job.master = slsSize(record, "am.", 1);
    record.ignore("job.id");
    record.ignore("job.end.ms");  // When it ends is the scheduler's doing.
    if (record.text("am.type") == "stream") {
      workload_.notes.add("of type 'stream' ran each task only once", "job");
    }
    std::map<std::tuple<Resources, uint32_t, Millis, int32_t>, Batch> batches;
    for (Record& task : record.list) {
      const Batch like = batchOf(task);
      batches.try_emplace({like.needs.size, like.stage, like.delay, like.priority}, like)
          .first->second.tasks.push_back(tasksOf(task));
      noteUnread(task, workload_.notes);
    }
    for (auto& [key, batch] : batches) {
      job.batches.push_back(std::move(batch));
    }
    return job;
  }

  Batch batchOf(Record& task) {
    constexpr int kUsualPriority = 20;
    task.ignore("container.allocation.id");
    if (task.text("container.execution.type") == "OPPORTUNISTIC") {
      workload_.notes.add("marked OPPORTUNISTIC ran as guaranteed", "task");
    }
    return {.needs = {.size = slsSize(task, "container.", 1)},
            .stage = absl::EqualsIgnoreCase(task.text("container.type").value_or(""), "reduce")
                         ? 1U
                         : 0U,
            .delay = task.number("container.request.delay", 0, kLongest).value_or(0),
            .priority = static_cast<int32_t>(
                task.number("container.priority", INT32_MIN, INT32_MAX).value_or(kUsualPriority))};
  }

  // From the first of its three spellings that the task has. Negative if it has none.
  static Millis durationOf(Record& task) {
    for (const char* key : {"container.start.ms", "container.end.ms", "duration.ms"}) {
      task.ignore(key);
    }
    for (const char* key : {"container.duration.ms", "duration.ms"}) {
      if (const auto duration = task.number(key, 0, kLongest)) {
        return *duration;
      }
    }
    const auto start = task.number("container.start.ms", 0, kLatest);
    const auto end = task.number("container.end.ms", 0, kLatest);
    return start && end ? *end - *start : -1;
  }

  Tasks tasksOf(Record& task) {
    const Millis duration = durationOf(task);
    if (duration < 0 || duration > kLongest) {
      task.fail(
          "this task needs \"container.duration.ms\", or a \"container.start.ms\" and a "
          "\"container.end.ms\" up to ten years after it");
    }
    Tasks tasks{duration,
                static_cast<uint32_t>(task.number("count", 1, kMostContainers).value_or(1))};
    if (const auto host = task.text("container.host")) {  // "/rack/node"
      const size_t slash = host->rfind('/');
      tasks.host =
          addNode(task, host->substr(slash + 1),
                  slash == host->npos || slash == 0 ? Machine().rack : host->substr(1, slash - 1));
    }
    return tasks;
  }

  uint32_t addNode(const Record& record, const std::string& name, const std::string& rack) {
    const auto [entry, isNew] = hosts_.try_emplace(name, hosts_.size());
    if (isNew) {
      workload_.hosts.push_back(name);
      addFrom(record, workload_, slsNode(name, rack));
    }
    return entry->second;
  }

  Workload& workload_;
  absl::flat_hash_map<std::string, uint32_t> hosts_;
};

// Of "a, b(exclusive=false)". A node has one label here, and it is always exclusive.
std::string firstExclusiveLabel(const std::string& labels) {
  for (const auto label : absl::StrSplit(labels, ',', absl::SkipWhitespace())) {
    if (!absl::StrContains(label, "=false")) {
      return std::string(absl::StripAsciiWhitespace(label.substr(0, label.find('('))));
    }
  }
  return "";
}

}  // namespace

void readSls(std::string_view text, const std::string& file, Workload& workload) {
  SlsReader reader(workload);
  forEachRecord(text, file, kTasksKey, [&](Record& record) { reader.read(record); });
}

void readSlsNodes(std::string_view text, const std::string& file, Workload& workload) {
  std::set<std::string> names;
  forEachRecord(text, file, "nodes", [&](Record& rack) {
    if (!rack.has("rack") && !rack.has("nodes") && !isJob(rack)) {
      noteUnread(rack, workload.notes);
      return;
    }
    const auto rackName = rack.text("rack");
    if (!rackName || !rack.takeList("nodes")) {
      rack.fail(R"(each object of a topology needs a "rack", and a list of "nodes")");
    }
    for (Record& entry : rack.list) {
      Machine node{entry.text("node").value_or(fmt::format("unnamed node {}", names.size() + 1)),
                   *rackName, firstExclusiveLabel(entry.text("labels").value_or("")),
                   slsSize(entry, "", kSlsNodeCores)};
      if (!names.insert(node.name).second) {
        entry.fail(fmt::format("two nodes are named '{:.200}'; rename one", node.name));
      }
      addFrom(entry, workload, std::move(node));
      noteUnread(entry, workload.notes);
    }
    noteUnread(rack, workload.notes);
  });
}

}  // namespace heddle::replay
