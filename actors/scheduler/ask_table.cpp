#include "actors/scheduler/ask_table.hpp"

#include "actors/model/owned.hpp"

namespace heddle::scheduler {
namespace {

using Places = std::map<std::string, Demand::Wanted>;

void setAt(Places& places, const std::string& name, Demand::Wanted wanted) {
  if (wanted.count == 0) {
    places.erase(name);
  } else {
    places[name] = wanted;
  }
}

void takeAt(Places& places, const std::string& name) {
  const auto found = places.find(name);
  if (found != places.end() && --found->second.count == 0) {
    places.erase(found);
  }
}

}  // namespace

void Demand::set(wire::Ask::Reader ask) {
  const Wanted wanted{ask.getCount(), ask.getRelax()};
  const auto location = ask.getLocation();
  if (location.isHost()) {
    setAt(hosts, str(location.getHost()), wanted);
  } else if (location.isRack()) {
    setAt(racks, str(location.getRack()), wanted);
  } else {
    size = Resources::from(ask.getSize());
    total = wanted;
  }
}

void Demand::take(wire::Locality locality, const std::string& host, const std::string& rack) {
  --total.count;
  if (locality != wire::Locality::ANY) {
    takeAt(racks, rack);
  }
  if (locality == wire::Locality::HOST) {
    takeAt(hosts, host);
  }
}

void Demand::restore(wire::Locality locality, const std::string& host, const std::string& rack) {
  // A spent entry no longer says whether it could be relaxed, so assume the narrower wish.
  if (total.count++ == 0) {
    total.relax = locality == wire::Locality::ANY;
  }
  if (locality != wire::Locality::ANY) {
    ++racks.try_emplace(rack, Wanted{0, locality == wire::Locality::RACK}).first->second.count;
  }
  if (locality == wire::Locality::HOST) {
    ++hosts[host].count;
  }
}

}  // namespace heddle::scheduler
