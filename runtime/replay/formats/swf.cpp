// The Standard Workload Format of the Parallel Workloads Archive, version 2.
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "actors/model/error.hpp"
#include "runtime/replay/formats/formats.hpp"

namespace heddle::replay {
namespace {

class SwfReader {
public:
  explicit SwfReader(Workload& workload) : workload_(workload) {}

  void read(absl::string_view line) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits(';', 1));
    words_ = absl::StrSplit(parts.first, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words_.empty()) {
      readHeader(parts.second);
    } else if (words_.front().front() == '#') {
      workload_.notes.add("began with '#', and counted as a comment", "line");
    } else if (words_.size() < kFields) {
      throw Error("a job has {} fields, and this line has {}; write -1 for any that is unknown",
                  kFields, words_.size());
    } else {
      addJob();
    }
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
    kJobNumber = 0,
    kSubmitTime = 1,
    kWaitTime = 2,
    kRunTime = 3,
    kProcessors = 4,
    kCpuTime = 5,
    kKibUsed = 6,
    kProcessorsAsked = 7,
    kTimeAsked = 8,
    kKibAsked = 9,  // For each processor.
    kStatus = 10,
    kUser = 11,
    kGroup = 12,
    kProgram = 13,
    kQueue = 14,
    kPartition = 15,
    kPrecedingJob = 16,
    kThinkTime = 17,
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

  [[nodiscard]] std::optional<double> numberIfAny(Field field) const {
    constexpr double kLargest = 1e15;
    double number = 0;
    return absl::SimpleAtod(words_[field], &number) && std::abs(number) < kLargest
               ? std::optional(number)
               : std::nullopt;
  }

  // Only a field that the replay needs has to be a number.
  [[nodiscard]] double numberIn(Field field) const {
    const auto number = numberIfAny(field);
    if (!number) {
      throw Error("field {} is '{:.40}', which is not a usable number", field + 1,
                  std::string(words_[field]));
    }
    return *number;
  }

  [[nodiscard]] Millis timeIn(Field field, Millis most) const {
    if (numberIn(field) * 1000 > static_cast<double>(most)) {
      throw Error("field {} is over the limit of {} seconds", field + 1, most / 1000);
    }
    return std::llround(numberIn(field) * 1000);
  }

  // A log that was not made anonymous has names in place of numbers.
  [[nodiscard]] std::string nameIn(Field field, const char* prefix, const char* unknown) const {
    const auto number = numberIfAny(field);
    if (!number) {
      return std::string(words_[field].substr(0, limits::kNameBytes));
    }
    return *number < 0 ? unknown : fmt::format("{}{:.0f}", prefix, *number);
  }

  void noteWhatIsSkipped() {
    Notes& notes = workload_.notes;
    if (words_.size() > kFields) {
      notes.add("had columns past the eighteenth, which were skipped", "line");
    }
    if (numberIfAny(kPartition).value_or(2) > 1) {
      notes.add("named a partition other than the first, which had no effect", "job");
    }
    if (numberIfAny(kPrecedingJob).value_or(1) > 0) {
      notes.add("named a preceding job, which had no effect", "job");
    }
    for (const Field field :
         {kJobNumber, kWaitTime, kCpuTime, kKibUsed, kStatus, kProgram, kThinkTime}) {
      if (!numberIfAny(field)) {
        notes.add(fmt::format("had no number in field {}, which was skipped", field + 1), "line");
      }
    }
  }

  void addJob() {
    noteWhatIsSkipped();
    if (const double status = numberIfAny(kStatus).value_or(-1); status >= 2 && status <= 4) {
      workload_.notes.add("left out: each is a part of a job that has a line of its own", "line");
      return;
    }
    const int64_t processors = std::llround(
        std::ceil(numberIn(numberIn(kProcessors) > 0 ? kProcessors : kProcessorsAsked)));
    if (numberIn(kSubmitTime) < 0 || numberIn(kRunTime) < 0 || processors <= 0) {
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
    const auto mib = static_cast<int64_t>(std::ceil(std::max(0.0, numberIn(kKibAsked)) / 1024));
    const Millis duration = timeIn(kRunTime, kLongest);
    // Some logs write the largest number that they can for a job with no limit.
    const bool limited = numberIn(kTimeAsked) > 0 && numberIn(kTimeAsked) * 1000 <= kLatest;
    mostMibPerProcessor_ = std::max(mostMibPerProcessor_, mib);
    return {.needs = {.size = {1000 * cores, mib * cores},
                      .timeLimitMs = limited ? std::max(duration, timeIn(kTimeAsked, kLatest)) : 0,
                      .gang = members > 1},
            .tasks = {{duration, members}}};
  }

  Workload& workload_;
  std::vector<absl::string_view> words_;  // Of the present line.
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
