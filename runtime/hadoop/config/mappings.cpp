// The capacity scheduler's queue mappings.
#include <absl/strings/str_replace.h>

#include "runtime/hadoop/config/import.hpp"

namespace heddle::hadoop {

void importMappings(Translation& translation) {
  Properties& properties = translation.properties;
  const std::string key = kPrefix + "queue-mappings";
  for (const std::string& rule : splitList(properties.text(key, ""), ",\n")) {
    const auto parts = splitList(rule, ":");
    if (parts.size() != 3 || (parts[0] != "u" && parts[0] != "g")) {
      properties.fail(
          key, fmt::format("'{}' is not a mapping; write u:user:queue or g:group:queue", rule));
    }
    toml::table mapping{
        {"queue", absl::StrReplaceAll(parts[2], {{"%user", "{user}"},
                                                 {"%primary_group", "{primary_group}"},
                                                 {"%secondary_group", "{secondary_group}"}})}};
    if (parts[0] != "u" || parts[1] != "%user") {
      mapping.insert(parts[0] == "u" ? "user" : "group", parts[1]);
    }
    translation.addMapping(std::move(mapping));
  }
  if (properties.flag(kPrefix + "queue-mappings-override.enable", false)) {
    translation.section("scheduling").insert("mappings_override", true);
  }
}

}  // namespace heddle::hadoop
