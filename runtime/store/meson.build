needs = [host, manager, scheduler, sqlite, zlib]
store = declare_dependency(
  link_with: static_library(
    'store',
    files(
      'backup.cpp',
      'database.cpp',
      'inputs.cpp',
      'manager_cast.cpp',
      'sqlite.cpp',
      'sqlite_database.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
