#include "apps/heddle/commands/submit_flags.hpp"

#include <algorithm>
#include <iterator>
#include <variant>

#include "apps/common/option_kinds.hpp"
#include "runtime/client/submit/environment.hpp"
#include "runtime/client/submit/uploads.hpp"

namespace heddle::cli {

CLI::Option* addValuedFlag(CLI::App& command, const SubmitOption& option, const std::string& help,
                           const std::function<void(const FormEdit&)>& take) {
  const std::string flag(option.flag);
  if (const auto* number = std::get_if<SubmitOption::Number>(&option.value)) {
    const auto set = [take, number](const std::string& value) {
      take([number, value](SubmissionForm& form) {
        number->set(form, parseCount(value, number->least, number->most));
      });
    };
    return addSingle(command, flag, set, help)->type_name("N");
  }
  if (const auto* text = std::get_if<SubmitOption::Text>(&option.value)) {
    const auto set = [take, text](const std::string& value) {
      take([text, value](SubmissionForm& form) { text->set(form, value); });
    };
    return addSingle(command, flag, set, help)->type_name(std::string(text->placeholder));
  }
  const auto* list = &std::get<SubmitOption::List>(option.value);
  const auto add = [take, list](const std::string& value) {
    take([list, value](SubmissionForm& form) { list->add(form, value); });
  };
  auto* added = addEach(command, flag, add, help)->type_name(std::string(list->placeholder));
  return list->splitsAtCommas ? added->delimiter(',') : added;
}

void addVariables(CLI::App& command, GivenVariables& variables) {
  const auto add = [&variables](const std::string& text) {
    if (isVariablePattern(text)) {
      std::ranges::move(variablesMatching(text), std::back_inserter(variables.matched));
      variables.patterns.push_back(text);
    } else {
      variables.named.push_back(parseVariable(text));
    }
  };
  addEach(command, "--env", add,
          "Set a variable, or pass on one or all that match, like 'AWS_*'; may be repeated")
      ->type_name("NAME[=VALUE]");
}

void addShipments(CLI::App& command, std::vector<Shipment>& files, const std::string& fileHelp) {
  const auto adding = [&files](bool unpack) {
    return
        [&files, unpack](const std::string& text) { files.push_back(parseShipment(text, unpack)); };
  };
  addEach(command, "--file", adding(false), fileHelp)->type_name("PATH|URL[#NAME]");
  addEach(command, "--archive", adding(true), "Likewise, unpacking a zip, jar or tar file")
      ->type_name("PATH|URL[#NAME]");
}

}  // namespace heddle::cli
