needs = [policy, json]
report_json = declare_dependency(
  link_with: static_library('json', files('reports.cpp'), dependencies: needs),
  dependencies: needs,
)
