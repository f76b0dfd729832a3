#pragma once

#include <string>
#include <string_view>
#include <vector>

// Reports as HTML pages that load nothing and run no script.
namespace heddle {

// Text as HTML shows it, in an element or a quoted attribute.
std::string escaped(std::string_view text);

// The first row has the headings.
std::string tableHtml(const std::string& title, const std::vector<std::vector<std::string>>& rows);

// Escapes `title`. `body` must already be HTML.
std::string pageHtml(std::string_view title, std::string_view body);

}  // namespace heddle
