#pragma once

#include <string_view>

namespace heddle::http {

struct StaticFile {
  std::string_view path;
  std::string_view type;
  std::string_view bytes;
};

}  // namespace heddle::http
