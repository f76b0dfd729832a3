needs = [model]
policy = declare_dependency(
  link_with: static_library(
    'policy',
    files(
      'admission.cpp',
      'amounts.cpp',
      'app_name.cpp',
      'calendar.cpp',
      'calendar_planner.cpp',
      'inline_scripts.cpp',
      'memory_range.cpp',
      'output_names.cpp',
      'policy.cpp',
      'routing.cpp',
      'rows.cpp',
      'secrets.cpp',
      'shared_limit.cpp',
      'shares.cpp',
      'size_advice.cpp',
      'spec_checks.cpp',
      'task_command.cpp',
      'time_bounds.cpp',
      'user_caps.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
