# shellcheck shell=bash
# The program lists its own commands and options.
_heddle_complete() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _heddle_complete heddle demandspike
