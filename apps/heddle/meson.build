needs = [http, replay, console, cli11]
heddle_app = declare_dependency(
  link_with: static_library(
    'heddle',
    files(
      'admin.cpp',
      'configuring.cpp',
      'credentials.cpp',
      'gateway_process.cpp',
      'json.cpp',
      'listening.cpp',
      'listings.cpp',
      'local_cluster.cpp',
      'machine.cpp',
      'manager_daemon.cpp',
      'node_daemon.cpp',
      'queues.cpp',
      'simulate.cpp',
      'submitting.cpp',
      'tokens.cpp',
      'top.cpp',
      'up_settings.cpp',
      'web.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
