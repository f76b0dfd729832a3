needs = [node_runtime, appmaster, host, zlib]
client = declare_dependency(
  link_with: static_library(
    'client',
    files(
      'batch_output.cpp',
      'caller_stdin.cpp',
      'client.cpp',
      'environment.cpp',
      'follow.cpp',
      'follower.cpp',
      'live_output.cpp',
      'logs.cpp',
      'output_file.cpp',
      'responsive_output.cpp',
      'sdk.cpp',
      'session.cpp',
      'shipment.cpp',
      'spool.cpp',
      'stdin_feed.cpp',
      'task_list.cpp',
      'terminal.cpp',
      'worker.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
