#include "actors/model/resources.hpp"

#include <fmt/core.h>

#include "actors/model/owned.hpp"
#include "actors/model/text.hpp"

namespace heddle {

template <>
Resources Resources::from<wire::Resources>(wire::Resources::Reader size) {
  Resources result{size.getMilliCores(), size.getMemoryMib()};
  for (const auto entry : size.getNamed()) {
    result.set(view(entry.getName()), entry.getAmount());
  }
  return result;
}

template <>
void Resources::write<wire::Resources>(wire::Resources::Builder out) const {
  out.setMilliCores(milliCores);
  out.setMemoryMib(memoryMib);
  if (!named.empty()) {
    auto list = out.initNamed(named.size());
    unsigned index = 0;
    for (const auto& [name, amount] : named) {
      list[index].setName(name);
      list[index++].setAmount(amount);
    }
  }
}

int64_t Resources::get(std::string_view resource) const {
  if (resource == kCores || resource == kMemory) {
    return resource == kCores ? milliCores : memoryMib;
  }
  const auto found = named.find(resource);
  return found == named.end() ? 0 : found->second;
}

void Resources::set(std::string_view resource, int64_t amount) {
  if (resource == kCores || resource == kMemory) {
    (resource == kCores ? milliCores : memoryMib) = amount;
  } else if (amount == 0) {
    named.erase(std::string(resource));
  } else {
    named[std::string(resource)] = amount;
  }
}

bool Resources::isValidSize() const {
  return milliCores > 0 && milliCores <= limits::kMilliCores && memoryMib > 0 &&
         memoryMib <= limits::kMemoryMib && named.size() <= limits::kResourceKinds &&
         std::ranges::all_of(named, [](const auto& entry) {
           return isPlainName(entry.first) && entry.second > 0 &&
                  entry.second <= limits::kNamedAmount;
         });
}

int64_t Resources::timesIn(const Resources& space) const {
  int64_t count = INT64_MAX;
  forEach([&](std::string_view resource, int64_t amount) {
    count = amount > 0 ? std::min(count, space.get(resource) / amount) : count;
  });
  return std::max<int64_t>(count, 0);
}

double Resources::shareOf(const Resources& whole) const {
  double most = 0;
  whole.forEach([&](std::string_view resource, int64_t all) {
    most = std::max(
        most, static_cast<double>(get(resource)) / static_cast<double>(std::max<int64_t>(1, all)));
  });
  return most;
}

Resources Resources::times(int64_t count) const {
  Resources result;
  forEach([&](std::string_view resource, int64_t amount) { result.set(resource, amount * count); });
  return result;
}

Resources& Resources::operator+=(const Resources& other) {
  other.forEach(
      [&](std::string_view resource, int64_t amount) { set(resource, get(resource) + amount); });
  return *this;
}

std::string Resources::text() const {
  std::string result;
  size_t remaining = named.size() + 2;
  forEach([&](std::string_view resource, int64_t amount) {
    --remaining;
    result +=
        amountText(resource, amount) + (remaining > 1 ? ", " : (remaining == 1 ? " and " : ""));
  });
  return result;
}

std::string coresText(int64_t milliCores) {
  return fmt::format("{}", static_cast<double>(milliCores) / 1000);
}

std::string memoryText(int64_t mib) {
  // Only exact figures, so that a size which does not fit never prints like one which does.
  constexpr int64_t kQuarterGib = 256;
  return mib >= 1024 && mib % kQuarterGib == 0
             ? fmt::format("{} GiB", static_cast<double>(mib) / 1024)
             : fmt::format("{} MiB", mib);
}

std::string amountText(std::string_view resource, int64_t amount) {
  if (resource == kCores) {
    return coresText(amount) + (amount == 1000 ? " core" : " cores");
  }
  return resource == kMemory ? memoryText(amount) : fmt::format("{} {}", amount, resource);
}

}  // namespace heddle
