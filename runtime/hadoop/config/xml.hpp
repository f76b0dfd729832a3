#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// An element as any XML parser delivers it: in UTF-8, with entities expanded and comments gone.
struct XmlElement {
  std::string name;   // Without a namespace's prefix.
  std::string where;  // "file:line".
  std::map<std::string, std::string> attributes{};
  std::string text{};       // All that it holds, with CDATA sections and its children's text.
  std::string firstText{};  // Only its first run of plain text, or its first CDATA section.
  std::vector<XmlElement> children{};

  // Empty if it has no such attribute.
  [[nodiscard]] std::string attribute(const std::string& key) const;
};

// The top element. Entities may name local files, starting from `file`'s folder, but nothing is
// fetched from a network. Throws Error with the line.
XmlElement parseXml(std::string_view bytes, const std::string& file);

// For an element's text or an attribute's value.
std::string xmlEscaped(const std::string& text);

}  // namespace heddle
