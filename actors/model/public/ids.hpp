#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace heddle {

namespace wire {
struct AppId;
struct ContainerId;
}  // namespace wire

struct AppId {
  uint64_t clusterTime = 0;  // When the cluster began, in ms since 1970. Zero matches any cluster.
  uint32_t number = 0;       // Counts the cluster's applications, from 1.

  // Takes the text form, or the number alone, which leaves `clusterTime` zero. Throws Error.
  static AppId parse(std::string_view text);
  // As in YARN: "application_1700000000000_0007".
  [[nodiscard]] std::string text() const;
  auto operator<=>(const AppId&) const = default;

  // Heddle's own: actors/model/ids.hpp defines these.
  template <class Wire = wire::AppId>
  static AppId from(typename Wire::Reader id);
  template <class Wire = wire::AppId>
  void write(typename Wire::Builder out) const;
};

struct ContainerId {
  static constexpr int kSequenceBits = 40;

  [[no_unique_address]] AppId
      app;               // Its application. The attribute lets `attempt` use its padding.
  uint32_t attempt = 0;  // The attempt that it was granted to, from 1.
  uint64_t number = 0;   // The manager's epoch, above a sequence of `kSequenceBits`.

  // Takes the text form. Throws Error.
  static ContainerId parse(std::string_view text);
  // As in YARN: "container_e01_1700000000000_0007_01_000003".
  [[nodiscard]] std::string text() const;
  // Which start of the manager granted it.
  [[nodiscard]] uint32_t epoch() const { return number >> kSequenceBits; }
  auto operator<=>(const ContainerId&) const = default;

  // Heddle's own: actors/model/ids.hpp defines these.
  template <class Wire = wire::ContainerId>
  static ContainerId from(typename Wire::Reader id);
  template <class Reader>
  static ContainerId of(Reader containerOrReport);
  template <class Wire = wire::ContainerId>
  void write(typename Wire::Builder out) const;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const ContainerId& id) {
    return Hash::combine(std::move(hash), id.app.number, id.attempt, id.number);
  }
};

}  // namespace heddle
