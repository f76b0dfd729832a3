needs = [client, cli11, json]
heddle_app = declare_dependency(
  link_with: static_library(
    'heddle',
    files(
      'admin.cpp',
      'configuring.cpp',
      'credentials.cpp',
      'json.cpp',
      'listings.cpp',
      'local_cluster.cpp',
      'machine.cpp',
      'manager_daemon.cpp',
      'node_daemon.cpp',
      'queues.cpp',
      'submitting.cpp',
      'task_list.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
