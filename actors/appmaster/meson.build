needs = [model]
appmaster = declare_dependency(
  link_with: static_library(
    'appmaster',
    files(
      'batch_command.cpp',
      'batch_master.cpp',
      'channel.cpp',
      'inline_scripts.cpp',
      'master_actor.cpp',
      'session.cpp',
      'task_matcher.cpp',
      'worker_actor.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
