# npm works on copies, so that a build writes nothing among the sources.
copies = []
foreach name : ['.npmrc', 'package.json', 'package-lock.json']
  copies += import('fs').copyfile(name)
endforeach
console_packages = custom_target(
  'console packages',
  input: copies,
  output: 'npm.log',
  command: [find_program('npm'), 'ci', '--omit=dev', '--prefer-offline', '--prefix', '@OUTDIR@'],
  capture: true,
)

console_files = custom_target(
  'console bundle',
  input: [import('fs').copyfile('bundle.js'), console_packages],
  output: 'files.cpp',
  depfile: 'files.d',
  command: [find_program('node'), '@INPUT0@', meson.current_source_dir() / 'src', '@OUTPUT@', '@DEPFILE@'],
)

console = declare_dependency(
  link_with: static_library('console', console_files, include_directories: root),
  include_directories: root,
)
