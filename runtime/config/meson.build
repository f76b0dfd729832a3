needs = [model, toml]
config = declare_dependency(
  link_with: static_library(
    'config',
    files(
      'config.cpp',
      'files.cpp',
      'home.cpp',
      'toml_section.cpp',
      'units.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
