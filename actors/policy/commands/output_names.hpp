#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// The name of a file for each task's stdout or stderr, like "out/{task}.txt".
class OutputName {
public:
  static constexpr size_t kLongestPath = 4095;  // That Linux takes.

  struct Task {
    uint32_t app = 0;
    uint32_t index = 0;
    std::string_view input{};
    std::vector<std::string> values{};  // One for each column.
  };

  // Throws Error if a placeholder is unknown, or the name is beyond a limit.
  OutputName(std::string_view pattern, bool hasInputs, const std::vector<std::string>& columns);

  [[nodiscard]] std::string of(const Task& task) const;
  [[nodiscard]] bool usesInput() const;

  // The pattern that stands for just this text.
  static std::string literally(const std::string& text);

private:
  enum class Kind : uint8_t { kText, kApp, kIndex, kInput, kColumn };
  struct Part {
    Kind kind;
    std::string text{};
    size_t column = 0;
  };

  static Part placeholder(std::string_view name, bool hasInputs,
                          const std::vector<std::string>& columns);

  std::vector<Part> parts_;
};

}  // namespace heddle
