needs = [model]
policy = declare_dependency(
  link_with: static_library(
    'policy',
    files(
      'policy.cpp',
      'routing.cpp',
      'shares.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
