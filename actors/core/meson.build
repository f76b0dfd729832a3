needs = [codec]
core = declare_dependency(
  link_with: static_library(
    'core',
    files(
      'actor.cpp',
      'blocks.cpp',
      'exchange.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
