needs = [net, kj_tls]
auth = declare_dependency(
  link_with: static_library(
    'auth',
    files(
      'accounts.cpp',
      'authority.cpp',
      'dial.cpp',
      'gate.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
