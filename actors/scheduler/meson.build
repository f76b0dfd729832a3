needs = [policy]
scheduler = declare_dependency(
  link_with: static_library(
    'scheduler',
    files(
      'activation.cpp',
      'audit.cpp',
      'engine.cpp',
      'explain.cpp',
      'free_space.cpp',
      'ideal_shares.cpp',
      'ledger.cpp',
      'limits.cpp',
      'placement.cpp',
      'placer.cpp',
      'preemption.cpp',
      'queue_tree.cpp',
      'reports.cpp',
      'scheduler.cpp',
      'turns.cpp',
      'victims.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
