needs = [schema, fmt, openssl, abseil]
model = declare_dependency(
  link_with: static_library(
    'model',
    files(
      'actor.cpp',
      'blocks.cpp',
      'command.cpp',
      'decode.cpp',
      'exchange.cpp',
      'exit.cpp',
      'gather.cpp',
      'ids.cpp',
      'message.cpp',
      'packed.cpp',
      'patch.cpp',
      'resources.cpp',
      'signing.cpp',
      'text.cpp',
      'wishes.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
