#pragma once

#include <algorithm>
#include <string>

#include "actors/model/limits.hpp"
#include "actors/model/public/resources.hpp"
#include "schema/model.capnp.h"

namespace heddle {

template <>
Resources Resources::from<wire::Resources>(wire::Resources::Reader size);
template <>
void Resources::write<wire::Resources>(wire::Resources::Builder out) const;

std::string coresText(int64_t milliCores);
std::string memoryText(int64_t mib);

// "2 cores", "1 GiB", "4 gpu".
std::string amountText(std::string_view resource, int64_t amount);

}  // namespace heddle
