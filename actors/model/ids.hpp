#pragma once

#include <optional>

#include "actors/model/public/ids.hpp"
#include "schema/model.capnp.h"

namespace heddle {

template <>
inline AppId AppId::from<wire::AppId>(wire::AppId::Reader id) {
  return {id.getClusterTime(), id.getNumber()};
}

template <>
inline ContainerId ContainerId::from<wire::ContainerId>(wire::ContainerId::Reader id) {
  return {AppId::from(id.getApp()), id.getAttempt(), id.getNumber()};
}

template <class Reader>
ContainerId ContainerId::of(Reader containerOrReport) {
  if constexpr (requires { containerOrReport.getContainer(); }) {
    return from(containerOrReport.getContainer().getId());
  } else {
    return from(containerOrReport.getId());
  }
}

template <>
void AppId::write<wire::AppId>(wire::AppId::Builder out) const;
template <>
void ContainerId::write<wire::ContainerId>(wire::ContainerId::Builder out) const;

}  // namespace heddle
