#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "schema/model.capnp.h"

namespace heddle {

struct AppId {
  uint64_t clusterTime = 0;
  uint32_t number = 0;

  static AppId from(wire::AppId::Reader id) { return {id.getClusterTime(), id.getNumber()}; }

  // Takes YARN's text form, or the number alone, which leaves `clusterTime` zero.
  static AppId parse(std::string_view text);

  void write(wire::AppId::Builder out) const;
  [[nodiscard]] std::string text() const;
  auto operator<=>(const AppId&) const = default;
};

struct ContainerId {
  static constexpr int kSequenceBits = 40;

  [[no_unique_address]] AppId app;  // So that `attempt` fills its padding.
  uint32_t attempt = 0;
  uint64_t number = 0;

  static ContainerId from(wire::ContainerId::Reader id) {
    return {AppId::from(id.getApp()), id.getAttempt(), id.getNumber()};
  }
  static ContainerId parse(std::string_view text);
  static ContainerId of(wire::Container::Reader container) { return from(container.getId()); }
  static ContainerId of(wire::ContainerReport::Reader report) { return of(report.getContainer()); }

  void write(wire::ContainerId::Builder out) const;
  [[nodiscard]] uint32_t epoch() const { return number >> kSequenceBits; }
  [[nodiscard]] std::string text() const;
  auto operator<=>(const ContainerId&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const ContainerId& id) {
    return Hash::combine(std::move(hash), id.app.number, id.attempt, id.number);
  }
};

}  // namespace heddle
