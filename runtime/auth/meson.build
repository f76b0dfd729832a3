needs = [net, openssl, json]
auth = declare_dependency(
  link_with: static_library(
    'auth',
    files(
      'arrival.cpp',
      'audit.cpp',
      'authority.cpp',
      'credential_text.cpp',
      'dial.cpp',
      'gate.cpp',
      'proxy_rules.cpp',
      'rights.cpp',
      'server_tls.cpp',
      'tls_context.cpp',
      'tls_session.cpp',
    ),
    cpp_args: spdlog_headers_only,
    dependencies: needs,
  ),
  dependencies: needs,
)
