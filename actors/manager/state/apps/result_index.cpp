#include "actors/manager/state/apps/result_index.hpp"

#include <charconv>
#include <string_view>

#include <fmt/core.h>

#include "actors/model/store_keys.hpp"

namespace heddle::manager {

void ResultIndex::add(wire::Task::Reader result, uint32_t ordinal) {
  const uint32_t block = result.getIndex() / kBlockTasks;
  const auto extend = [&](bool unsuccessful) {
    const auto entry = unsaved_.try_emplace({unsuccessful, block}, Span{block, ordinal, 0}).first;
    entry->second.until = ordinal + 1;
  };
  extend(false);
  if (result.getState() != wire::TaskState::SUCCEEDED) {
    extend(true);
  }
  ++indexed_;
}

void ResultIndex::writeUnsaved(Journal& journal, uint32_t app) {
  for (const auto& entry : std::exchange(unsaved_, {})) {
    const Span& span = entry.second;
    journal.put(
        fmt::format("{}{:010}", keys::resultSpans(app, entry.first.first, span.block), span.from),
        [&](auto out) {
          out.initResultSpan().setFrom(span.from);
          out.getResultSpan().setUntil(span.until);
        });
  }
}

void ResultIndex::read(Journal& journal, uint32_t app, bool unsuccessful, uint32_t first,
                       uint32_t last, PageReader use) {
  journal.read(keys::resultSpans(app, unsuccessful, first),
               keys::endOf(keys::resultSpans(app, unsuccessful, last)), std::move(use));
}

ResultIndex::Span ResultIndex::spanOf(wire::Entry::Reader entry) {
  std::string_view block = view(entry.getKey());
  block = block.substr(0, block.rfind('/'));
  block.remove_prefix(block.rfind('/') + 1);
  const auto stored = entry.getRecord().getResultSpan();
  Span span{0, stored.getFrom(), stored.getUntil()};
  std::from_chars(block.data(), block.data() + block.size(), span.block);
  return span;
}

}  // namespace heddle::manager
