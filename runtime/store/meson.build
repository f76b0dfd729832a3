needs = [auth, sqlite, zlib, httplib]
store = declare_dependency(
  link_with: static_library(
    'store',
    files(
      'cluster_mark.cpp',
      'database.cpp',
      'durable_database.cpp',
      'input_check.cpp',
      'inputs.cpp',
      'store_place.cpp',
      'backup/backup.cpp',
      'backup/backup_inputs.cpp',
      'etcd/etcd.cpp',
      'etcd/etcd_database.cpp',
      'etcd/etcd_layout.cpp',
      'sqlite/sqlite.cpp',
      'sqlite/sqlite_database.cpp',
      'sqlite/store_reserve.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
