needs = [auth, host, appmaster, libcsv]
client = declare_dependency(
  link_with: static_library(
    'client',
    files(
      'client.cpp',
      'sdk.cpp',
      'terminal.cpp',
      'worker.cpp',
      'connection/listings.cpp',
      'connection/session.cpp',
      'connection/signal_request.cpp',
      'connection/steering.cpp',
      'connection/wire_client.cpp',
      'submit/app_spec.cpp',
      'submit/environment.cpp',
      'submit/options.cpp',
      'submit/output_check.cpp',
      'submit/past_work.cpp',
      'submit/rerun.cpp',
      'submit/rerun_spec.cpp',
      'submit/table_reader.cpp',
      'submit/task_list.cpp',
      'submit/uploads.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
