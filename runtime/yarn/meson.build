needs = [model]
yarn = declare_dependency(
  link_with: static_library('yarn', files('terms.cpp'), dependencies: needs),
  dependencies: needs,
)
