needs = [model, openssl]
codec = declare_dependency(
  link_with: static_library(
    'codec',
    files(
      'decode.cpp',
      'gather.cpp',
      'packed.cpp',
      'patch.cpp',
      'signing.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
