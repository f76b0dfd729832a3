// heddle-manager, which `heddle` becomes for the commands in manager_program.hpp.
#include <mimalloc.h>
#include <sys/prctl.h>

#include "apps/heddle/program.hpp"

int main(int argc, char** argv) {
  prctl(PR_SET_NAME, "heddle");  // `heddle down` and people's scripts know daemons by this name.
  // After the usual 25 ms, a busy manager gives back memory that its next batches must fault in
  // again.
  constexpr long kKeepFreedMemoryMs = 500;
  mi_option_set_default(mi_option_decommit_delay, kKeepFreedMemoryMs);
  return heddle::cli::runProgram(argc, argv);
}
