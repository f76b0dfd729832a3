needs = [model]
scheduler = declare_dependency(
  link_with: static_library(
    'scheduler',
    files(
      'ask_table.cpp',
      'free_space.cpp',
      'nodes.cpp',
      'scheduler.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
