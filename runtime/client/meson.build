needs = [node_runtime, appmaster, host, zlib]
client = declare_dependency(
  link_with: static_library(
    'client',
    files(
      'sdk.cpp',
      'worker.cpp',
      'connection/session.cpp',
      'connection/wire_client.cpp',
      'submit/environment.cpp',
      'submit/task_list.cpp',
      'submit/uploads.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
