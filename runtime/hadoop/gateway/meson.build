needs = [hadoop_rpc]
gateway = declare_dependency(
  link_with: static_library(
    'gateway',
    files(
      'asks.cpp',
      'attempt.cpp',
      'attempt_calls.cpp',
      'client_service.cpp',
      'container_service.cpp',
      'gateway.cpp',
      'manager_link.cpp',
      'master_service.cpp',
      'site.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
