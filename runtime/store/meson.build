needs = [auth, host, manager, scheduler, sqlite, zlib, httplib]
store = declare_dependency(
  link_with: static_library(
    'store',
    files(
      'backup.cpp',
      'backup_inputs.cpp',
      'cluster_mark.cpp',
      'database.cpp',
      'durable_database.cpp',
      'election.cpp',
      'etcd.cpp',
      'etcd_database.cpp',
      'etcd_layout.cpp',
      'input_check.cpp',
      'inputs.cpp',
      'manager_cast.cpp',
      'scratch_folder.cpp',
      'sqlite.cpp',
      'sqlite_database.cpp',
      'store_place.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
