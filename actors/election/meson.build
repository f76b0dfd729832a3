needs = [core]
election = declare_dependency(
  link_with: static_library('election', files('candidate.cpp'), dependencies: needs),
  dependencies: needs,
)
