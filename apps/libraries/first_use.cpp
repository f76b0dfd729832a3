#include <cerrno>

#include <dlfcn.h>

#include "actors/model/error.hpp"

// Called by the stubs that `make-stubs` writes. Threads that race here get the same answer.
extern "C" void* heddleFindFunction(const char* library, const char* name) {
  const int callersErrno = errno;
  void* loaded = dlopen(library, RTLD_LAZY);
  void* function = loaded == nullptr ? nullptr : dlsym(loaded, name);
  if (function == nullptr) {
    const char* cause = dlerror();
    throw heddle::Error("cannot load {} ({}); install the package that has it", library,
                        cause == nullptr ? name : cause);
  }
  errno = callersErrno;
  return function;
}
