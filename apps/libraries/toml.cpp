// What toml++'s headers leave to its library, of which Debian has no archive.
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
