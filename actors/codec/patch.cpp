#include "actors/codec/patch.hpp"

#include <algorithm>
#include <cstring>

#include <absl/strings/escaping.h>

#include "actors/codec/decode.hpp"
#include "actors/model/limits.hpp"

namespace heddle {
namespace {

constexpr size_t kMostCandidates = 16;
constexpr size_t kMostCandidateBytes = 32 * limits::kMib;

// Long enough that two paths in one folder are not taken for each other.
constexpr size_t kProbeBytes = 256;

struct PatchStep {
  std::string_view insert;
  size_t offset;
  size_t size;
};

size_t commonPrefix(std::string_view a, std::string_view b) {
  const size_t most = std::min(a.size(), b.size());
  size_t size = 0;
  for (const size_t stride : {kProbeBytes, size_t{1}}) {
    while (size + stride <= most && std::memcmp(&a[size], &b[size], stride) == 0) {
      size += stride;
    }
  }
  return size;
}

size_t commonSuffix(std::string_view a, std::string_view b) {
  const size_t most = std::min(a.size(), b.size());
  size_t size = 0;
  for (const size_t stride : {kProbeBytes, size_t{1}}) {
    while (size + stride <= most &&
           std::memcmp(&a[a.size() - size - stride], &b[b.size() - size - stride], stride) == 0) {
      size += stride;
    }
  }
  return size;
}

// Where `value` and `block` next agree, as an offset into each; or their sizes. It looks twice as
// far each time, so the cost follows the size of the difference.
std::pair<size_t, size_t> nextAgreement(std::string_view value, std::string_view block) {
  for (size_t reach = kProbeBytes / 8; value.size() >= kProbeBytes && !block.empty(); reach *= 2) {
    const size_t probe = std::min(reach, value.size() - kProbeBytes);
    const auto window = block.substr(0, (4 * reach) + kProbeBytes);
    if (const void* found = memmem(window.data(), window.size(), &value[probe], kProbeBytes)) {
      const size_t match = static_cast<const char*>(found) - block.data();
      const size_t earlier = commonSuffix(value.substr(0, probe), block.substr(0, match));
      return {probe - earlier, match - earlier};
    }
    if (probe < reach && window.size() == block.size()) {
      break;
    }
  }
  return {value.size(), block.size()};
}

std::vector<PatchStep> stepsBetween(std::string_view block, std::string_view value) {
  size_t offset = commonPrefix(value, block);
  std::vector<PatchStep> steps{{{}, 0, offset}};
  value.remove_prefix(offset);
  const size_t suffix = commonSuffix(value, block.substr(offset));
  value.remove_suffix(suffix);
  block.remove_suffix(suffix);
  while (true) {
    const auto [inserted, skipped] = nextAgreement(value, block.substr(offset));
    if (inserted == value.size()) {
      steps.push_back({value, block.size(), suffix});
      return steps;
    }
    offset += skipped;
    const size_t size = commonPrefix(value.substr(inserted), block.substr(offset));
    steps.push_back({value.substr(0, inserted), offset, size});
    value.remove_prefix(inserted + size);
    offset += size;
  }
}

size_t bytesOf(const std::vector<PatchStep>& steps) {
  size_t bytes = 0;
  for (const PatchStep& step : steps) {
    bytes += step.insert.size() + (3 * sizeof(capnp::word));
  }
  return bytes;
}

Patch patchOf(uint64_t block, const std::vector<PatchStep>& steps) {
  return Patch::build([&](wire::Patch::Builder out) {
    out.setBlock(block);
    auto list = out.initSteps(steps.size());
    for (unsigned index = 0; index < steps.size(); ++index) {
      if (!steps[index].insert.empty()) {
        list[index].setInsert(asData(steps[index].insert));
      }
      list[index].setOffset(steps[index].offset);
      list[index].setSize(steps[index].size);
    }
  });
}

template <class Use>
void forEachText(std::string_view flat, const Use& use) {
  while (!flat.empty()) {
    const auto text = flat.substr(0, flat.find('\0'));
    use(text);
    flat.remove_prefix(std::min(flat.size(), text.size() + 1));
  }
}

}  // namespace

Message blockOf(uint64_t id, std::string_view bytes) {
  return Message::build([&](Draft out) {
    out.initKeepBlock().setId(id);
    out.getKeepBlock().setBytes(asData(bytes));
  });
}

size_t sizeOnceApplied(wire::Patch::Reader patch) {
  size_t size = 0;
  for (const auto step : patch.getSteps()) {
    size += step.getInsert().size() + size_t{step.getSize()};
  }
  return size;
}

bool isSound(wire::Patch::Reader patch, std::string_view block) {
  for (const auto step : patch.getSteps()) {
    if (size_t{step.getOffset()} + step.getSize() > block.size()) {
      return false;
    }
  }
  return sizeOnceApplied(patch) <= limits::kCommandBytes;
}

std::string applyPatch(wire::Patch::Reader patch, std::string_view block) {
  if (!isSound(patch, block)) {
    throw Error("malformed message: a patch does not fit its block");
  }
  std::string value;
  for (const auto step : patch.getSteps()) {
    value.append(view(step.getInsert())).append(block.substr(step.getOffset(), step.getSize()));
  }
  return value;
}

size_t flatSize(const Command& command) {
  size_t size = 0;
  for (const auto* texts : {&command.arguments, &command.environment}) {
    for (const std::string& text : *texts) {
      if (text.find('\0') != std::string::npos) {
        throw Error("a command or variable holds a zero byte; remove it");
      }
      size += text.size() + 2;
    }
  }
  return size;
}

std::string flatten(const Command& command) {
  std::string flat;
  flat.reserve(flatSize(command));
  const auto add = [&](char kind, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      flat.append(1, kind).append(text).append(1, '\0');
    }
  };
  add('a', command.arguments);
  add('e', command.environment);
  return flat;
}

void unflatten(std::string_view flat, Command& command) {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  forEachText(flat, [&](std::string_view text) {
    if (!text.empty()) {
      (text.front() == 'a' ? arguments : environment).emplace_back(text.substr(1));
    }
  });
  std::ranges::move(command.arguments, std::back_inserter(arguments));
  std::ranges::move(command.environment, std::back_inserter(environment));
  command.arguments = std::move(arguments);
  command.environment = std::move(environment);
}

std::string flatten(capnp::List<wire::ShippedFile>::Reader files) {
  std::string flat;
  for (const auto file : files) {
    flat.append(absl::Base64Escape(std::string(Owned<wire::ShippedFile>(file).bytes())));
    flat.append(1, '\0');
  }
  return flat;
}

std::vector<Owned<wire::ShippedFile>> unflattenFiles(std::string_view flat) {
  std::vector<Owned<wire::ShippedFile>> files;
  forEachText(flat, [&](std::string_view text) {
    std::string bytes;
    absl::Base64Unescape(std::string(text), &bytes);
    files.push_back(decode<wire::ShippedFile>(bytes));
  });
  return files;
}

Patched PatchMaker::describe(std::string_view value, uint64_t& lastBlockId) {
  if (value.size() < kSmallBytes) {
    return {};
  }
  auto best = candidates_.end();
  std::vector<PatchStep> bestSteps;
  size_t leastCost = value.size();
  for (auto candidate = candidates_.begin(); candidate != candidates_.end(); ++candidate) {
    auto steps = stepsBetween(view(candidate->block->getKeepBlock().getBytes()), value);
    // A block that has yet to be used must still be sent, so it has to be much the better.
    const size_t cost = bytesOf(steps) * (candidate->used ? 1 : 2);
    if (cost < leastCost && bytesOf(steps) < value.size() / 2) {
      best = candidate;
      bestSteps = std::move(steps);
      leastCost = cost;
    }
    if (leastCost < kSmallBytes) {
      break;
    }
  }
  Patched result;
  const bool found = best != candidates_.end();
  if (leastCost >= kSmallBytes) {
    candidates_.push_front({blockOf(++lastBlockId, value)});  // The next may be more like this.
  }
  if (found) {
    result = {best->block, patchOf(best->block->getKeepBlock().getId(), bestSteps)};
    best->used = true;
    candidates_.splice(candidates_.begin(), candidates_, best);
  }
  forgetOldest();
  return result;
}

void PatchMaker::forgetOldest() {
  size_t count = 0;
  size_t bytes = 0;
  candidates_.remove_if([&](const Candidate& candidate) {
    bytes += candidate.block.bytes().size();
    return ++count > kMostCandidates || bytes > kMostCandidateBytes;
  });
}

}  // namespace heddle
