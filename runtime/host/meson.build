needs = [net, caf]
host = declare_dependency(
  link_with: static_library(
    'host',
    files(
      'host.cpp',
      'inline_host.cpp',
      'supervisor.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
