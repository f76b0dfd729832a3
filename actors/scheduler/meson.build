needs = [policy]
# Abseil's assertions repeat its lookups, so only the sanitizers' build has them. KJ's always stay.
unchecked = get_option('b_sanitize') == 'none' ? ['-DNDEBUG', '-DKJ_DEBUG'] : []
scheduler = declare_dependency(
  link_with: static_library(
    'scheduler',
    files(
      'activation.cpp',
      'allocations.cpp',
      'audit.cpp',
      'candidates.cpp',
      'dry_run.cpp',
      'engine.cpp',
      'engine_copy.cpp',
      'explain.cpp',
      'explain_room.cpp',
      'free_space.cpp',
      'ideal_shares.cpp',
      'ledger.cpp',
      'limits.cpp',
      'placement.cpp',
      'placer.cpp',
      'preemption.cpp',
      'prefetch.cpp',
      'queue_tree.cpp',
      'reports.cpp',
      'scheduler.cpp',
      'settling.cpp',
      'turns.cpp',
      'victims.cpp',
    ),
    cpp_args: unchecked,
    dependencies: needs,
    override_options: ['unity_size=32'],  # As one unit, so that a placement's steps are inlined.
  ),
  dependencies: needs,
)
