foreach program : programs
  custom_target(
    program.name() + '.1',
    output: program.name() + '.1',
    command: [program, '--manual'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
  install_data(
    'completion.bash',
    rename: program.name(),
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endforeach

# The SDK: one library with everything that `client` and `sim` reach, their headers, and the schemas.
sdk = static_library('heddle', dependencies: sim, install: true)
sdk_folder = get_option('includedir') / 'heddle'
meson.add_install_script('install-headers', sdk_folder)
import('pkgconfig').generate(
  name: 'heddle',
  description: 'The SDK for applications of the Heddle cluster resource manager',
  libraries: ['-L${libdir}', '-lheddle', '-lcaf_core', '-pthread'],
  requires: abseil + [capnp, fmt, httplib, kj_async, kj_tls, libarchive, openssl, pugixml, spdlog, sqlite, toml, zlib],
  subdirs: 'heddle',
  extra_cflags: ['-std=c++20'],
)
