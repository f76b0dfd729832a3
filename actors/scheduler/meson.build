needs = [core, policy]
# Abseil's assertions repeat its lookups, so only the sanitizers' build has them. KJ's always stay.
unchecked = get_option('b_sanitize') == 'none' ? ['-DNDEBUG', '-DKJ_DEBUG'] : []
scheduler = declare_dependency(
  link_with: static_library(
    'scheduler',
    files(
      'engine.cpp',
      'engine_copy.cpp',
      'scheduler.cpp',
      'explain/audit.cpp',
      'explain/dry_run.cpp',
      'explain/explain.cpp',
      'explain/explain_room.cpp',
      'explain/reports.cpp',
      'index/free_space.cpp',
      'placement/asks.cpp',
      'placement/groups.cpp',
      'placement/ledger.cpp',
      'placement/ledger_holds.cpp',
      'placement/ledger_victims.cpp',
      'placement/new_time_limit.cpp',
      'placement/node_search.cpp',
      'placement/placer.cpp',
      'preemption/candidates.cpp',
      'preemption/ideal_shares.cpp',
      'preemption/round.cpp',
      'preemption/stability.cpp',
      'preemption/victims.cpp',
      'queues/accounting.cpp',
      'queues/activation.cpp',
      'queues/blocking.cpp',
      'queues/limits.cpp',
      'queues/queue_tree.cpp',
      'queues/ranking.cpp',
      'state/allocation_table.cpp',
      'state/prefetch_rows.cpp',
    ),
    cpp_args: unchecked,
    dependencies: needs,
    override_options: ['unity_size=32'],  # As one unit, so that a placement's steps are inlined.
  ),
  dependencies: needs,
)
