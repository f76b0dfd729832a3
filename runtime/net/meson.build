needs = [config, kj_async]
net = declare_dependency(
  link_with: static_library(
    'net',
    files(
      'calls.cpp',
      'connection.cpp',
      'connection_slots.cpp',
      'event_loop.cpp',
      'frame.cpp',
      'socket_owner.cpp',
      'sockets.cpp',
      'successor_search.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
