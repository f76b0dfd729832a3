#pragma once

#include <span>

#include "runtime/http/static_file.hpp"

namespace heddle::console {

// The bundled web console. bundle.js writes the definition.
std::span<const http::StaticFile> files();

}  // namespace heddle::console
