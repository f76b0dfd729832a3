needs = [client, cli11]
common = declare_dependency(
  link_with: static_library(
    'common',
    files(
      'chart.cpp',
      'page.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
