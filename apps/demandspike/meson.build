needs = [client, cli11, kj_http]
demandspike_app = declare_dependency(
  link_with: static_library(
    'demandspike',
    files(
      'master.cpp',
      'plan.cpp',
      'sink.cpp',
      'worker.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
