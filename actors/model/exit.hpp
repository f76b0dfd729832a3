#pragma once

#include "actors/model/owned.hpp"
#include "actors/model/public/exit.hpp"
#include "schema/master.capnp.h"

namespace heddle {

using Report = Owned<wire::ContainerReport>;

template <>
Exit Exit::from<wire::Exit>(wire::Exit::Reader exit);
template <>
void Exit::write<wire::Exit>(wire::Exit::Builder out) const;

Report startedReport(wire::Container::Reader container, uint64_t now);
Report startedReport(wire::Launch::Reader launch, uint64_t now);
Report endedReport(const Report& started, const Exit& exit, uint64_t now);

}  // namespace heddle
