needs = [exec]
yarn = declare_dependency(
  link_with: static_library(
    'yarn',
    files('container.cpp', 'credentials.cpp', 'launch.cpp', 'terms.cpp'),
    dependencies: needs,
  ),
  dependencies: needs,
)
