needs = [core]
node = declare_dependency(
  link_with: static_library(
    'node',
    files(
      'agent.cpp',
      'keeper.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
