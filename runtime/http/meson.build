openapi = configure_file(
  input: 'openapi.hpp.in',
  output: 'openapi.hpp',
  configuration: {'TEXT': import('fs').read('openapi.json')},
)

needs = [client, report_json, yarn, kj_http]
http = declare_dependency(
  link_with: static_library(
    'http',
    openapi,
    files(
      'api.cpp',
      'api_submit.cpp',
      'config_json.cpp',
      'containers.cpp',
      'delegate.cpp',
      'events.cpp',
      'history.cpp',
      'login.cpp',
      'metrics.cpp',
      'request.cpp',
      'server.cpp',
      'site.cpp',
      'yarn_api.cpp',
      'yarn_json.cpp',
      'yarn_submit.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
