#pragma once

#include <cstdint>

// Zip, jar and tar files, the last perhaps compressed. Both functions throw Error for a damaged
// one, one that expands past `limitBytes`, and an entry that would land outside its folder.
namespace heddle {

void checkArchive(int file, uint64_t limitBytes);

// Into the current folder. Of a file's permissions, only the executable bit is kept.
void unpackArchive(int file, uint64_t limitBytes);

}  // namespace heddle
