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

link_args = ['-Wl,--gc-sections']  # Drops the stubs that nothing calls.
if cpp.get_linker_id() == 'ld.mold'
  link_args += '-Wl,-z,keep-text-section-prefix'  # Code for errors gets pages of its own, as with ld.
endif

quick_start = declare_dependency(
  link_whole: static_library(
    'libraries',
    files('first_use.cpp', 'fmt.cpp', 'toml.cpp'),
    stubs,
    dependencies: [model, toml],
  ),
  link_args: link_args,
)
