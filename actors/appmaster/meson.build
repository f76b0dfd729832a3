needs = [core]
appmaster = declare_dependency(
  link_with: static_library(
    'appmaster',
    files(
      'session.cpp',
      'batch/batch_command.cpp',
      'batch/batch_master.cpp',
      'batch/inline_scripts.cpp',
      'sdk/channel.cpp',
      'sdk/master_actor.cpp',
      'sdk/task_matcher.cpp',
      'sdk/worker_actor.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
