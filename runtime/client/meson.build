needs = [auth, host, appmaster, libcsv]
# A library of its own, so that a program with neither a master nor a worker does not load CAF.
sdk = static_library('sdk', files('sdk.cpp', 'worker.cpp'), dependencies: needs)

client = declare_dependency(
  link_with: static_library(
    'client',
    files(
      'client.cpp',
      'terminal.cpp',
      'connection/calendar.cpp',
      'connection/client_channel.cpp',
      'connection/container_choice.cpp',
      'connection/listings.cpp',
      'connection/output_places.cpp',
      'connection/session.cpp',
      'connection/signal_request.cpp',
      'connection/steering.cpp',
      'connection/usage.cpp',
      'connection/version_needed.cpp',
      'connection/wire_client.cpp',
      'submit/app_spec.cpp',
      'submit/environment.cpp',
      'submit/options.cpp',
      'submit/output_check.cpp',
      'submit/past_work.cpp',
      'submit/rerun.cpp',
      'submit/rerun_spec.cpp',
      'submit/rerun_submit.cpp',
      'submit/table_reader.cpp',
      'submit/task_list.cpp',
      'submit/uploads.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: [needs, declare_dependency(link_with: sdk)],
)
