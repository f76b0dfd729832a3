#pragma once

#include "runtime/os/files.hpp"

// Programs put sockets in TMPDIR, and a socket's path has 107 bytes. So a keeper has a link with a
// short path, named for its mark, to the folder that holds its containers' private folders.
namespace heddle {

// The link, which is made if it is missing. `folder` itself if there is nowhere to put one.
Path shortPathTo(const Path& folder, const std::string& mark);

// Keeps the link from looking old to whatever cleans /tmp.
void refreshShortPath(const Path& folder, const std::string& mark);

void removeShortPath(const std::string& mark);

}  // namespace heddle
