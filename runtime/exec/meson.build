needs = [auth, store, node]
exec = declare_dependency(
  link_with: static_library(
    'exec',
    files(
      'keeper_process.cpp',
      'launcher.cpp',
      'log_server.cpp',
      'process.cpp',
      'relay.cpp',
      'shepherd.cpp',
      'shepherds.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
