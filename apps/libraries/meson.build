# Loading a shared library costs every start of a program up to a millisecond, and most commands use
# none. So programs with this dependency carry fmt and toml++, and load the C libraries on first use.
stubs = []
if host_machine.cpu_family() == 'x86_64'
  stubs = custom_target(
    'library stubs',
    output: 'stubs.o',
    command: [find_program('make-stubs'), '@OUTPUT@', 'archive crypto csv ssl xml2 z', cpp.cmd_array()],
  )
endif

quick_start = declare_dependency(
  link_whole: static_library(
    'libraries',
    files('first_use.cpp', 'fmt.cpp', 'toml.cpp'),
    stubs,
    dependencies: [model, toml],
  ),
  link_args: cpp.get_supported_link_arguments(
    '-Wl,--gc-sections',  # Drops the stubs that nothing calls.
    '-Wl,-z,keep-text-section-prefix',  # Code for starting and for errors gets pages of its own.
  ),
)
