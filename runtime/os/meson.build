needs = [core, spdlog, libarchive]
os = declare_dependency(
  link_with: static_library(
    'os',
    files(
      'accounts.cpp',
      'addresses.cpp',
      'archive.cpp',
      'files.cpp',
      'logging.cpp',
      'process.cpp',
      'recent_lines.cpp',
      'scratch_folder.cpp',
    ),
    cpp_args: spdlog_headers_only,
    dependencies: needs,
  ),
  dependencies: needs,
)
