needs = [appmaster, policy]
manager = declare_dependency(
  link_with: static_library(
    'manager',
    files(
      'admission.cpp',
      'app.cpp',
      'applications.cpp',
      'client_admin.cpp',
      'client_desk.cpp',
      'client_scheduling.cpp',
      'cluster.cpp',
      'containers.cpp',
      'credentials.cpp',
      'history.cpp',
      'journal.cpp',
      'manager.cpp',
      'master_desk.cpp',
      'node.cpp',
      'node_desk.cpp',
      'node_standing.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
