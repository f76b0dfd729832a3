#pragma once

#include <algorithm>
#include <map>

#include "runtime/store/etcd/key_values.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {

// What an etcd holds below one prefix, with its history. A copy of it is a snapshot.
struct FakeEtcd {
  using Operations = std::vector<KeyValues::Operation>;

  std::map<std::string, std::vector<KeyValues::Pair>> history;  // A deletion has version zero.
  int64_t revision = 1;
  int64_t compacted = 0;
  std::vector<int64_t> othersRevisions;
  bool holdsOtherKeys = false;

  [[nodiscard]] KeyValues::Page range(const KeyValues::Range& range, size_t limit) const {
    const int64_t at = range.revision == 0 ? revision : range.revision;
    if (at < compacted) {
      throw EtcdCompacted("required revision has been compacted");
    }
    KeyValues::Page page;
    for (auto key = history.lower_bound(range.from);
         key != history.end() && key->first < range.until && !page.more; ++key) {
      const auto pair = std::find_if(key->second.rbegin(), key->second.rend(),
                                     [at](const auto& each) { return each.changedAt <= at; });
      if (pair == key->second.rend() || pair->version == 0) {
        continue;
      }
      page.more = page.pairs.size() == limit;
      if (!page.more) {
        page.pairs.push_back(*pair);
        page.pairs.back().value.resize(range.keysOnly ? 0 : pair->value.size());
      }
    }
    return page;
  }

  [[nodiscard]] std::vector<KeyValues::Pair> pairs(const std::string& from,
                                                   const std::string& until) const {
    return range({from, until}, SIZE_MAX).pairs;
  }

  [[nodiscard]] bool meets(const KeyValues::Condition& condition) const {
    const auto found = pairs(condition.key, condition.key + '\0');
    return found.empty() ? !condition.value : condition.value == found[0].value;
  }

  void apply(const Operations& operations) {
    requireAllowed(operations);
    ++revision;
    for (const auto& operation : operations) {
      if (operation.eraseUntil.empty()) {
        auto& versions = history[operation.key];
        const bool isNew = versions.empty() || versions.back().version == 0;
        versions.push_back({operation.key, operation.value,
                            isNew ? revision : versions.back().createdAt, revision,
                            isNew ? 1 : versions.back().version + 1});
      }
      for (const auto& pair : pairs(operation.key, operation.eraseUntil)) {
        history[pair.key].push_back({pair.key, "", 0, revision, 0});
      }
    }
  }

  void writeAsAnother() { othersRevisions.push_back(++revision); }

private:
  // etcd refuses a transaction that is too long, or puts a key that it touches again.
  static void requireAllowed(const Operations& operations) {
    REQUIRE(operations.size() <= KeyValues::kMostOperations + 1);
    for (const auto& put : operations) {
      const auto touches = [&](const KeyValues::Operation& other) {
        return put.key >= other.key && put.key < std::max(other.eraseUntil, other.key + '\0');
      };
      REQUIRE((!put.eraseUntil.empty() || std::ranges::count_if(operations, touches) == 1));
    }
  }
};

// A connection that never fails.
class FakeEtcdClient : public KeyValues {
public:
  explicit FakeEtcdClient(FakeEtcd& etcd) : etcd_(etcd) {}

  Page range(const Range& range, size_t limit) override {
    revision_ = etcd_.revision;
    return etcd_.range(range, limit);
  }
  bool transact(const std::vector<Condition>& conditions,
                const std::vector<Operation>& operations) override {
    const bool met = std::ranges::all_of(conditions, [&](auto& each) { return etcd_.meets(each); });
    if (met) {
      etcd_.apply(operations);
    }
    revision_ = etcd_.revision;
    return met;
  }
  void compact(int64_t revision) override {
    for (const int64_t others : etcd_.othersRevisions) {
      REQUIRE_MESSAGE((others <= etcd_.compacted || others > revision),
                      "it compacted another's history");
    }
    etcd_.compacted = std::max(etcd_.compacted, revision);
  }
  bool holdsOtherKeys() override { return etcd_.holdsOtherKeys; }
  std::optional<Space> space() override { return reportedSpace; }
  void giveUpOn(std::stop_token /*stop*/) override {}
  [[nodiscard]] int64_t revision() const override { return revision_; }
  [[nodiscard]] std::string name() const override { return "the fake etcd"; }

  std::optional<Space> reportedSpace;

private:
  FakeEtcd& etcd_;
  int64_t revision_ = 0;
};

}  // namespace heddle::unit
