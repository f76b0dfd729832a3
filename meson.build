project(
  'heddle',
  'cpp',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: [
    'cpp_std=c++20',
    'warning_level=3',
    'werror=true',
    'optimization=2',
    'debug=false',
    'pkgconfig.relocatable=true',
    # Parsing library headers is most of the work, so files are compiled several at a time.
    'unity=on',
    'unity_size=12',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-DHEDDLE_VERSION="@0@"'.format(meson.project_version()),
  cpp.get_supported_arguments(
    '-fno-semantic-interposition',  # Lets position-independent code be inlined.
    '-Wshadow=local',
    '-Wno-missing-field-initializers',
    '-Wno-maybe-uninitialized',  # GCC 12 misreads KJ's Maybe.
    '-Wno-subobject-linkage',  # It takes the parts of a unity build for headers.
  ),
  language: 'cpp',
)
if cpp.get_id() == 'clang'
  add_project_arguments('-include', meson.current_source_dir() / '.ci/clang_prelude.hpp', language: 'cpp')
endif
root = include_directories('.')

# Loading Abseil's and Cap'n Proto's many small libraries would add a quarter to each command's start.
abseil = []
foreach part : ['btree', 'flat_hash_map', 'node_hash_map', 'strings', 'time']
  abseil += dependency('absl_' + part, static: true)
endforeach
caf = [cpp.find_library('caf_core'), dependency('threads')]
capnp = dependency('capnp', static: true)
cli11 = dependency('CLI11')
fmt = dependency('fmt')
httplib = dependency('cpp-httplib')
json = dependency('nlohmann_json')
kj_async = dependency('kj-async', static: true)
kj_http = dependency('kj-http', static: true)
libarchive = dependency('libarchive')
libcsv = cpp.find_library('csv', has_headers: 'csv.h')
libxml2 = dependency('libxml-2.0')
# Nothing names it, but it takes the place of malloc. A busy manager is faster and smaller for it.
mimalloc = declare_dependency(link_args: '-Wl,--push-state,--no-as-needed,-lmimalloc,--pop-state')
openssl = dependency('openssl')
spdlog = dependency('spdlog')
# For the libraries that include it, so that no program has to load it.
spdlog_headers_only = ['-USPDLOG_COMPILED_LIB', '-USPDLOG_SHARED_LIB']
sqlite = dependency('sqlite3')
toml = dependency('tomlplusplus')
xxhash = dependency('libxxhash', static: true)
zlib = dependency('zlib')
zstd = dependency('libzstd')

subdir('schema')
subdir('actors')
subdir('runtime')
subdir('apps')

# Declared here, so that they land at the top of the build folder.
manager_program = executable(
  'heddle-manager',
  'apps/heddle/manager_main.cpp',
  dependencies: [mimalloc, quick_start, heddle_manager_app],
  install: true,
)
programs = [
  executable(
    'heddle',
    'apps/heddle/main.cpp',
    dependencies: [quick_start, heddle_app],
    link_args: ['-static-libstdc++', '-static-libgcc'],
    link_depends: manager_program,  # It is no use without that.
    install: true,
  ),
  executable('demandspike', 'apps/demandspike/main.cpp', dependencies: [quick_start, demandspike_app], install: true),
]

executable('heddle-gateway', 'apps/heddle/gateway_main.cpp', dependencies: gateway, install: true)

subdir('deploy')
subdir('tests')
