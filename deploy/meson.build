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

meson.add_install_script('install-sdk', get_option('includedir') / 'heddle', get_option('libdir'))
import('pkgconfig').generate(
  name: 'heddle',
  description: 'The SDK for applications of the Heddle cluster resource manager',
  libraries: ['-L${libdir}', '-lheddle', '-lcaf_core', '-lcsv', '-pthread'],
  requires: abseil + [capnp, fmt, httplib, kj_async, libarchive, openssl, spdlog, sqlite, toml, zlib],
  subdirs: 'heddle',
  extra_cflags: ['-std=c++20'],
)
