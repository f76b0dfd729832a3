#include "actors/model/needs.hpp"

namespace heddle {

std::vector<Owned<wire::Ask>> asksFor(wire::AppSpec::Reader spec, uint32_t count) {
  const auto constraints = spec.getConstraints();
  const auto anywhere = Owned<wire::Ask>::build([&](wire::Ask::Builder out) {
    out.setSize(spec.getSize());
    out.setCount(count);
    out.setLabel(constraints.getLabel());
    out.setTimeLimitMs(spec.getCommand().getTimeLimitMs());
    out.setGang(constraints.getGang());
    out.setForMaster(spec.getMaster().isManaged());
    if (constraints.hasGroup()) {
      out.setGroup(constraints.getGroup());
    }
  });
  std::vector<Owned<wire::Ask>> asks;
  for (const auto host : constraints.getHosts()) {
    asks.push_back(anywhere.with([&](auto out) { out.getLocation().setHost(host); }));
  }
  for (const auto rack : constraints.getRacks()) {
    asks.push_back(anywhere.with([&](auto out) { out.getLocation().setRack(rack); }));
  }
  asks.push_back(anywhere.with([&](auto out) { out.setRelax(!constraints.getStrict()); }));
  return asks;
}

}  // namespace heddle
