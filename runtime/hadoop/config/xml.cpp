#include "runtime/hadoop/config/xml.hpp"

#include <algorithm>
#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <libxml/parser.h>
#include <libxml/uri.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

std::string copyOf(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// For text that libxml2 has allocated.
std::string takeText(xmlChar* text) {
  xmlFreeFunc release = nullptr;  // Naming the variable xmlFree would load libxml2 at every start.
  xmlMemGet(&release, nullptr, nullptr, nullptr);
  return copyOf(std::unique_ptr<xmlChar, xmlFreeFunc>(text, release).get());
}

class XmlReader {
public:
  explicit XmlReader(const std::string& file) : file_(file) {}

  XmlElement read(std::string_view bytes) {
    // Strictly, nothing may precede the declaration, but blank lines there mislead nobody.
    const size_t blanks = std::min(bytes.size(), bytes.find_first_not_of(" \t\r\n"));
    skippedLines_ = std::ranges::count(bytes.substr(0, blanks), '\n');
    bytes.remove_prefix(blanks);
    const std::string base = takeText(xmlURIEscapeStr(
        reinterpret_cast<const xmlChar*>(file_.c_str()), reinterpret_cast<const xmlChar*>("/")));
    xmlSetStructuredErrorFunc(
        this, [](void* self, auto* error) { static_cast<XmlReader*>(self)->note(*error); });
    const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
        xmlReadMemory(bytes.data(), static_cast<int>(bytes.size()), base.c_str(), nullptr,
                      XML_PARSE_NOENT | XML_PARSE_NONET | XML_PARSE_BIG_LINES),
        xmlFreeDoc);
    xmlSetStructuredErrorFunc(nullptr, nullptr);
    if (!document || !problem_.empty()) {
      throw Error("{}: not valid XML: {}", whereAt(problemLine_),
                  problem_.empty() ? "it has no element" : problem_);
    }
    return convert(*xmlDocGetRootElement(document.get()), 1);
  }

private:
  // libxml2 only warns of an entity that it cannot find, and leaves its text out.
  void note(const xmlError& error) {
    const bool losesText = error.domain == XML_FROM_IO || error.code == XML_WAR_UNDECLARED_ENTITY;
    if (problem_.empty() && error.message != nullptr &&
        (error.level == XML_ERR_FATAL || losesText)) {
      problem_ = absl::StrReplaceAll(absl::StripAsciiWhitespace(error.message), {{"\n", " "}});
      problemLine_ = std::max(1, error.line);
    }
  }

  [[nodiscard]] std::string whereAt(int64_t line) const {
    return fmt::format("{}:{}", file_, skippedLines_ + line);
  }

  // An element that came from an entity has no line here, and takes its parent's.
  [[nodiscard]] XmlElement convert(const xmlNode& node, int64_t parentLine) const {
    const int64_t line = std::max<int64_t>(parentLine, xmlGetLineNo(&node));
    const std::string name = copyOf(node.name);
    XmlElement element{name.substr(name.rfind(':') + 1), whereAt(line)};
    for (const xmlAttr* each = node.properties; each != nullptr; each = each->next) {
      element.attributes[copyOf(each->name)] =
          takeText(xmlNodeListGetString(node.doc, each->children, 1));
    }
    bool inFirstText = true;
    for (const xmlNode* child = node.children; child != nullptr; child = child->next) {
      const bool isCdata = child->type == XML_CDATA_SECTION_NODE;
      const bool isText = child->type == XML_TEXT_NODE;
      if (isText || isCdata) {
        if (inFirstText && (isText || element.text.empty())) {
          element.firstText += copyOf(child->content);
        }
        element.text += copyOf(child->content);
      } else if (child->type == XML_ELEMENT_NODE) {
        element.text += element.children.emplace_back(convert(*child, line)).text;
      }
      inFirstText = inFirstText && (isText || child->type == XML_COMMENT_NODE);
    }
    return element;
  }

  const std::string& file_;
  int64_t skippedLines_ = 0;
  std::string problem_;
  int problemLine_ = 1;
};

}  // namespace

std::string XmlElement::attribute(const std::string& key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? "" : found->second;
}

XmlElement parseXml(std::string_view bytes, const std::string& file) {
  return XmlReader(file).read(bytes);
}

std::string xmlEscaped(const std::string& text) {
  return takeText(xmlEncodeSpecialChars(nullptr, reinterpret_cast<const xmlChar*>(text.c_str())));
}

}  // namespace heddle
