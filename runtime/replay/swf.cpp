// The Standard Workload Format of the Parallel Workloads Archive, version 2.
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "actors/model/error.hpp"
#include "runtime/replay/formats.hpp"

namespace heddle::replay {
namespace {

class SwfReader {
public:
  explicit SwfReader(Workload& workload) : workload_(workload) {}

  void read(absl::string_view line) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits(';', 1));
    const std::vector<absl::string_view> words =
        absl::StrSplit(parts.first, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty()) {
      readHeader(parts.second);
      return;
    }
    if (words.size() != kFields) {
      throw Error("a job has {} fields, and this line has {}; write -1 for any that is unknown",
                  kFields, words.size());
    }
    for (size_t index = 0; index < kFields; ++index) {
      constexpr double kLargest = 1e15;
      if (!absl::SimpleAtod(words[index], &fields_[index]) ||
          !(std::abs(fields_[index]) < kLargest)) {
        throw Error("field {} is '{:.40}', which is not a usable number", index + 1,
                    std::string(words[index]));
      }
    }
    addJob();
  }

  // A log says how many processors there were, but not how much memory, so that is never short.
  void addMachine() {
    const int64_t processors = processors_ > 0 ? processors_ : nodes_;
    const int64_t nodes = nodes_ > 0 ? std::min(nodes_, processors) : processors;
    for (int64_t index = 0; index < nodes; ++index) {
      const int64_t cores = (processors / nodes) + (index < processors % nodes ? 1 : 0);
      const int64_t memory = cores * ((mostMibPerProcessor_ + 1023) / 1024 * 1024);
      workload_.add(Machine{.name = fmt::format("node-{}", index + 1),
                            .size = {1000 * cores, std::min(memory, limits::kMemoryMib)}});
    }
  }

private:
  static constexpr size_t kFields = 18;
  static constexpr int64_t kMostProcessors = limits::kMilliCores / 1000;

  enum Field : uint8_t {
    kSubmitTime = 1,
    kRunTime = 3,
    kProcessors = 4,
    kProcessorsAsked = 7,
    kTimeAsked = 8,
    kKibAsked = 9,  // For each processor.
    kStatus = 10,
    kUser = 11,
    kGroup = 12,
    kQueue = 14,
  };

  void readHeader(absl::string_view comment) {
    const std::pair<std::string, absl::string_view> header =
        absl::StrSplit(comment, absl::MaxSplits(':', 1));
    const std::string key = absl::AsciiStrToLower(absl::StripAsciiWhitespace(header.first));
    if (key == "maxprocs" || key == "maxnodes") {
      // The sizes of partitions may follow, in parentheses.
      const int64_t count = std::strtoll(std::string(header.second).c_str(), nullptr, 10);
      if (count > kMostProcessors) {
        throw Error("at most {} processors can be simulated", kMostProcessors);
      }
      (key == "maxprocs" ? processors_ : nodes_) = count;
    }
  }

  [[nodiscard]] Millis timeIn(Field field, Millis most) const {
    if (fields_[field] * 1000 > static_cast<double>(most)) {
      throw Error("field {} is over the limit of {} seconds", field + 1, most / 1000);
    }
    return std::llround(fields_[field] * 1000);
  }

  [[nodiscard]] std::string nameIn(Field field, const char* prefix, const char* unknown) const {
    return fields_[field] < 0 ? unknown : fmt::format("{}{:.0f}", prefix, fields_[field]);
  }

  void addJob() {
    const int64_t processors =
        std::llround(fields_[fields_[kProcessors] > 0 ? kProcessors : kProcessorsAsked]);
    if (fields_[kStatus] >= 2 && fields_[kStatus] <= 4) {
      workload_.notes.add("left out: each is a part of a job that has a line of its own", "line");
      return;
    }
    if (fields_[kSubmitTime] < 0 || fields_[kRunTime] < 0 || processors <= 0) {
      workload_.notes.add("left out: the submit time, run time or processors are unknown", "job");
      return;
    }
    if (processors > kMostProcessors) {
      throw Error("a job has at most {} processors", kMostProcessors);
    }
    Job job;
    job.user = nameIn(kUser, "u", "user");
    job.groups = {nameIn(kGroup, "g", "group")};
    job.queue = nameIn(kQueue, "q", "");
    job.submitAt = timeIn(kSubmitTime, kLatest);
    job.stopTime = 0;
    job.batches = {gangOf(processors)};
    workload_.add(std::move(job));
  }

  Batch gangOf(int64_t processors) {
    const int64_t cores = (processors + limits::kGangSize - 1) / limits::kGangSize;
    const auto members = static_cast<uint32_t>((processors + cores - 1) / cores);
    const auto mib = static_cast<int64_t>(std::ceil(std::max(0.0, fields_[kKibAsked]) / 1024));
    const Millis duration = timeIn(kRunTime, kLongest);
    mostMibPerProcessor_ = std::max(mostMibPerProcessor_, mib);
    return {
        .size = {1000 * cores, mib * cores},
        .timeLimit = fields_[kTimeAsked] > 0 ? std::max(duration, timeIn(kTimeAsked, kLatest)) : 0,
        .gang = members > 1,
        .tasks = {{duration, members}}};
  }

  Workload& workload_;
  std::array<double, kFields> fields_{};
  int64_t processors_ = 0;
  int64_t nodes_ = 0;
  int64_t mostMibPerProcessor_ = 1;
};

}  // namespace

void readSwf(std::string_view text, const std::string& file, Workload& workload) {
  SwfReader reader(workload);
  size_t number = 0;
  const char lineEnd = text.find('\n') == text.npos ? '\r' : '\n';
  for (const auto line : absl::StrSplit(absl::string_view(text.data(), text.size()), lineEnd)) {
    ++number;
    try {
      reader.read(line);
    } catch (const Error& error) {
      throw Error("{}:{}: {}", file, number, error.what());
    }
  }
  reader.addMachine();
}

}  // namespace heddle::replay
