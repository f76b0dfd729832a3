// Runs a file of scheduler scenarios whose expected figures come from Hadoop's tests and documents.
#include <iostream>

#include "runtime/client/terminal.hpp"
#include "tests/yarn/scenario.hpp"

namespace heddle::testing {
namespace {

// What differs from the expected, or nothing.
std::string differences(const Json& description) {
  std::string text;
  try {
    Scenario scenario(description.at("given"));
    for (const Json& expected : description.at("expect")) {
      const Json& value = expected["value"];
      const Json got =
          scenario.measure(expected["metric"], expected["of"].is_null() ? "" : expected["of"]);
      if (value.is_boolean() ? got != value
                             : !(std::abs(got.get<double>() - value.get<double>()) <=
                                 expected["tolerance"].get<double>() + 1e-9)) {
        text += "  " + expected["metric"].dump() + " of " + expected["of"].dump() + " is " +
                got.dump() + ", not " + value.dump() + " " + scenario.refusal + "\n";
      }
    }
  } catch (const std::exception& error) {
    text += std::string("  ") + error.what() + "\n";
  }
  return text;
}

}  // namespace
}  // namespace heddle::testing

int main(int argc, char** argv) {
  using heddle::testing::Json;
  return heddle::Terminal("yarn-cases").guard([&] {
    if (argc != 2) {
      throw std::runtime_error("name one file of cases");
    }
    const Json file = Json::parse(heddle::readFile(argv[1], heddle::kConfigBytes));
    size_t failed = 0;
    for (const Json& description : file.at("cases")) {
      if (const std::string text = heddle::testing::differences(description); !text.empty()) {
        ++failed;
        std::cout << description.value("id", "") << ": " << description.value("description", "")
                  << '\n'
                  << text;
      }
    }
    std::cout << file["cases"].size() - failed << " passed, " << failed << " failed\n";
    return failed == 0 ? 0 : 1;
  });
}
