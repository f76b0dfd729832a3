needs = [model]
policy = declare_dependency(
  link_with: static_library(
    'policy',
    files(
      'amounts.cpp',
      'policy.cpp',
      'routing.cpp',
      'shares.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
