openapi = configure_file(
  input: 'openapi.hpp.in',
  output: 'openapi.hpp',
  configuration: {'TEXT': import('fs').read('openapi.json')},
)

needs = [client, json, kj_http]
http = declare_dependency(
  link_with: static_library(
    'http',
    openapi,
    files(
      'api.cpp',
      'api_calendar.cpp',
      'api_rerun.cpp',
      'api_signal.cpp',
      'api_steering.cpp',
      'api_submit.cpp',
      'api_usage.cpp',
      'config_json.cpp',
      'containers.cpp',
      'events.cpp',
      'history.cpp',
      'login.cpp',
      'manager_proxy.cpp',
      'metrics.cpp',
      'report_json.cpp',
      'request.cpp',
      'server.cpp',
      'site.cpp',
      'spec_json.cpp',
      'tasks.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
