needs = [exec, host, appmaster, zlib]
client = declare_dependency(
  link_with: static_library(
    'client',
    files(
      'batch_output.cpp',
      'chart.cpp',
      'client.cpp',
      'follow.cpp',
      'live_output.cpp',
      'logs.cpp',
      'page.cpp',
      'sdk.cpp',
      'session.cpp',
      'shipment.cpp',
      'task_list.cpp',
      'terminal.cpp',
      'worker.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
