needs = [store, host, node_runtime, manager, scheduler, election]
manager_runtime = declare_dependency(
  link_with: static_library(
    'manager',
    files(
      'bulk_connections.cpp',
      'channel_relay.cpp',
      'election/election.cpp',
      'election/etcd_requests.cpp',
      'election/leader_watch.cpp',
      'manager_actors.cpp',
      'network_threads.cpp',
      'relay.cpp',
      'relay_thread.cpp',
      'standby.cpp',
      'store_actor.cpp',
      'upload_space.cpp',
      'uploads.cpp',
      'viewer_check.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
