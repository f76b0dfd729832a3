#include "actors/policy/commands/secrets.hpp"

#include <set>
#include <string>

#include "actors/model/text.hpp"

namespace heddle {

Owned<wire::AppSpec> withoutSecrets(const Owned<wire::AppSpec>& spec) {
  std::set<std::string> names;
  for (const auto entry : spec->getCommand().getEnvironment()) {
    const std::string_view variable = view(entry);
    names.emplace(variable.starts_with(kTaskCountEntry) ? variable
                                                        : variable.substr(0, variable.find('=')));
  }
  return spec.with([&](wire::AppSpec::Builder out) {
    copyInto(out.getCommand().initEnvironment(names.size()), names);
    for (auto file : out.getFiles()) {
      if (file.isUrl() && schemeOf(view(file.asReader().getUrl())) != "file") {
        file.setUrl("");
      }
    }
  });
}

}  // namespace heddle
