needs = [appmaster, policy]
manager = declare_dependency(
  link_with: static_library(
    'manager',
    files(
      'admission.cpp',
      'app.cpp',
      'app_search.cpp',
      'applications.cpp',
      'client_admin.cpp',
      'client_desk.cpp',
      'client_scheduling.cpp',
      'cluster.cpp',
      'containers.cpp',
      'credentials.cpp',
      'footprint.cpp',
      'history.cpp',
      'journal.cpp',
      'manager.cpp',
      'master_desk.cpp',
      'node.cpp',
      'node_desk.cpp',
      'node_standing.cpp',
      'reserved_ids.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
