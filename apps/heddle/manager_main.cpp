// heddle-manager, which `heddle` becomes for the commands in manager_program.hpp.
#include <sys/prctl.h>

#include "apps/heddle/program.hpp"

int main(int argc, char** argv) {
  prctl(PR_SET_NAME, "heddle");  // `heddle down` and people's scripts know daemons by this name.
  return heddle::cli::runProgram(argc, argv);
}
