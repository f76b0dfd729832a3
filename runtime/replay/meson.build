needs = [client, json]
replay = declare_dependency(
  link_with: static_library(
    'replay',
    files(
      'backlog.cpp',
      'doorkeeper.cpp',
      'formats.cpp',
      'gauge.cpp',
      'history.cpp',
      'intended_key.cpp',
      'json_records.cpp',
      'pacer.cpp',
      'replay.cpp',
      'report.cpp',
      'report_html.cpp',
      'report_json.cpp',
      'sls.cpp',
      'swf.cpp',
      'tally.cpp',
      'toml_workload.cpp',
      'workload.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
