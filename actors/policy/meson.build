needs = [model]
policy = declare_dependency(
  link_with: static_library(
    'policy',
    files(
      'admission.cpp',
      'amounts.cpp',
      'policy.cpp',
      'routing.cpp',
      'shared_limit.cpp',
      'shares.cpp',
      'spec_checks.cpp',
      'time_bounds.cpp',
      'user_caps.cpp',
      'calendar/calendar.cpp',
      'calendar/calendar_planner.cpp',
      'commands/app_name.cpp',
      'commands/inline_scripts.cpp',
      'commands/output_names.cpp',
      'commands/rows.cpp',
      'commands/secrets.cpp',
      'commands/task_command.cpp',
      'sizes/memory_range.cpp',
      'sizes/size_advice.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
