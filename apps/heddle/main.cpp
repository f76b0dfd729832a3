#include "apps/heddle/commands/commands.hpp"
#include "runtime/auth/credential_text.hpp"

int main(int argc, char** argv) {
  const auto arguments = heddle::hideSecretArguments(argc, argv);
  heddle::InteractiveTerminal terminal("heddle");
  return terminal.guard([&] { return heddle::cli::Commands(terminal).run(terminal, arguments); });
}
