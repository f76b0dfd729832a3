#include "actors/model/constraints.hpp"

namespace heddle {

std::vector<Owned<wire::Ask>> asksFor(wire::AppSpec::Reader spec, uint32_t count) {
  const auto wishes = spec.getWishes();
  const auto anywhere = Owned<wire::Ask>::build([&](wire::Ask::Builder out) {
    out.setSize(spec.getSize());
    out.setCount(count);
    out.setLabel(wishes.getLabel());
    out.setTimeLimitMs(spec.getCommand().getTimeLimitMs());
    out.setGang(wishes.getGang());
    out.setForMaster(spec.getMaster().isManaged());
    if (wishes.hasGroup()) {
      out.setGroup(wishes.getGroup());
    }
  });
  std::vector<Owned<wire::Ask>> asks;
  for (const auto host : wishes.getHosts()) {
    asks.push_back(anywhere.with([&](auto out) { out.getLocation().setHost(host); }));
  }
  for (const auto rack : wishes.getRacks()) {
    asks.push_back(anywhere.with([&](auto out) { out.getLocation().setRack(rack); }));
  }
  asks.push_back(anywhere.with([&](auto out) { out.setRelax(!wishes.getStrict()); }));
  return asks;
}

}  // namespace heddle
