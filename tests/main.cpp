#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>

#include <doctest/doctest.h>

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=300",
         0);  // Property tests are repeatable, unless another seed is given.
  return doctest::Context(argc, argv).run();
}
