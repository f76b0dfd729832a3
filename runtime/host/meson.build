# A library of its own, so that a program with only inline actors does not load CAF.
inline_host = static_library('inline-host', files('inline_host.cpp', 'inline_supervisor.cpp'), dependencies: net)

needs = [net, caf, declare_dependency(link_with: inline_host)]
host = declare_dependency(
  link_with: static_library(
    'host',
    files(
      'host.cpp',
      'peer_connections.cpp',
      'supervisor.cpp',
      'task_loop.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
