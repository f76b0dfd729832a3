#include "apps/demandspike/http/requests.hpp"

#include "apps/demandspike/plan/parsing.hpp"

namespace demandspike {
namespace {

// Copying a body up to this size costs less than a second write.
constexpr size_t kLargestCopiedBody = 4 * kKib;

bool asksToClose(const Target& target) {
  return std::ranges::any_of(target.headers, [](const Header& header) {
    return lowered(header.name) == "connection" && listsToken(header.value, "close");
  });
}

std::string headOf(const Target& target, bool keepAlive) {
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", target.method, target.path);
  const auto addDefault = [&](std::string_view name, std::string_view value) {
    head += target.hasHeader(name) ? "" : fmt::format("{}: {}\r\n", name, value);
  };
  addDefault("Host", target.origin.authority());
  addDefault("User-Agent", "demandspike");
  if (!keepAlive && !asksToClose(target)) {
    head += "Connection: close\r\n";
  }
  for (const auto& [name, value] : target.headers) {
    head += fmt::format("{}: {}\r\n", name, value);
  }
  return head;
}

std::vector<uint32_t> interleaved(const std::vector<Target>& targets) {
  std::vector<std::pair<double, uint32_t>> places;
  for (uint32_t index = 0; index < targets.size(); ++index) {
    for (uint32_t visit = 0; visit < targets[index].weight; ++visit) {
      places.emplace_back((visit + 0.5) / targets[index].weight, index);
    }
  }
  std::ranges::sort(places);
  std::vector<uint32_t> round(places.size());
  std::ranges::transform(places, round.begin(), [](const auto& place) { return place.second; });
  return round;
}

}  // namespace

Requests::Requests(const Plan& plan) : round_(interleaved(plan.targets)) {
  for (const Target& target : plan.targets) {
    const auto isAmong = [&](std::initializer_list<std::string_view> methods) {
      return std::ranges::count(methods, target.method) > 0;
    };
    forms_.push_back({.head = Template(headOf(target, plan.keepAlive)),
                      .body = Template(target.body),
                      .bodySizes = target.bodySizes,
                      .statesLength = target.hasBody() || isAmong({"POST", "PUT", "PATCH"}),
                      .isHead = target.method == "HEAD",
                      .isIdempotent = isAmong({"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"}),
                      .isLast = !plan.keepAlive || asksToClose(target)});
    for (const uint64_t size : target.bodySizes) {
      appendRandom(filler_, size - std::min(size, filler_.size()), random_);
    }
  }
}

void Requests::write(uint32_t target, uint64_t counter, RequestBytes& out) {
  Form& form = forms_[target];
  std::string_view body = form.body.tail();
  if (!form.bodySizes.empty()) {
    body = {filler_.data(), form.bodySizes[form.written++ % form.bodySizes.size()]};
  } else if (form.body.varies()) {
    variedBody_.clear();
    form.body.appendTo(variedBody_, counter, random_);
    body = variedBody_;
  }
  out.own.clear();
  form.head.appendTo(out.own, counter, random_);
  if (form.statesLength) {
    fmt::format_to(std::back_inserter(out.own), "Content-Length: {}\r\n", body.size());
  }
  out.own += "\r\n";
  const bool copied = form.body.varies() || body.size() <= kLargestCopiedBody;
  out.own += copied ? body : "";
  out.shared = copied ? "" : body;
}

}  // namespace demandspike
