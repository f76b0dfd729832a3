# What needs doctest or RapidCheck is not built by default, so only those who test need them.
# They have no pkg-config files, and may be installed after this folder is configured.
test_main = static_library('test-main', 'main.cpp', build_by_default: false)

subdir('dialogue')

executable(
  'unit-tests',
  files(
    'unit/admission_test.cpp',
    'unit/app_name_test.cpp',
    'unit/ask_table_test.cpp',
    'unit/channel_test.cpp',
    'unit/codec_test.cpp',
    'unit/config_test.cpp',
    'unit/container_life_test.cpp',
    'unit/disk_sharing_test.cpp',
    'unit/free_space_test.cpp',
    'unit/inbox_test.cpp',
    'unit/inline_scripts_test.cpp',
    'unit/model_test.cpp',
    'unit/patch_test.cpp',
    'unit/policy_test.cpp',
    'unit/scheduler_explain_test.cpp',
    'unit/scheduler_lending_test.cpp',
    'unit/scheduler_model_test.cpp',
    'unit/scheduler_settling_test.cpp',
    'unit/scheduler_stability_test.cpp',
    'unit/scheduler_user_preemption_test.cpp',
    'unit/sharing_test.cpp',
    'unit/store_test.cpp',
    'unit/submit_options_test.cpp',
    'unit/task_list_test.cpp',
    'unit/task_matcher_test.cpp',
    'unit/task_numbers_test.cpp',
    'unit/text_test.cpp',
    'unit/times_test.cpp',
    'unit/tournament_tree_test.cpp',
    'unit/units_test.cpp',
    'unit/upkeep_test.cpp',
    'unit/write_backlog_test.cpp',
  ),
  dependencies: [dialogues, sim, hadoop],
  link_with: test_main,
  link_args: '-lrapidcheck',
  build_by_default: false,
)

executable(
  'scenario-tests',
  files(
    'scenario/batch_test.cpp',
    'scenario/clock_jump_test.cpp',
    'scenario/container_life_test.cpp',
    'scenario/figures_test.cpp',
    'scenario/full_disks_test.cpp',
    'scenario/large_commands_test.cpp',
    'scenario/manager_recovery_test.cpp',
    'scenario/master_test.cpp',
    'scenario/node_recovery_test.cpp',
    'scenario/node_standing_test.cpp',
    'scenario/placement_test.cpp',
    'scenario/polled_master_test.cpp',
    'scenario/preemption_test.cpp',
    'scenario/prerequisites_test.cpp',
    'scenario/queues_test.cpp',
    'scenario/reload_test.cpp',
    'scenario/steering_test.cpp',
    'scenario/strict_tasks_test.cpp',
    'scenario/task_search_test.cpp',
    'scenario/time_limits_test.cpp',
    'scenario/usage_test.cpp',
  ),
  dependencies: sim,
  link_with: test_main,
  build_by_default: false,
)

executable(
  'explore',
  files(
    'fault/clients.cpp',
    'fault/coverage.cpp',
    'fault/explore.cpp',
    'fault/monitor.cpp',
    'fault/plan.cpp',
    'fault/run.cpp',
    'fault/story.cpp',
    'fault/checks/applications.cpp',
    'fault/checks/commands.cpp',
    'fault/checks/containers.cpp',
    'fault/checks/credentials.cpp',
    'fault/checks/disks.cpp',
    'fault/checks/frames.cpp',
    'fault/checks/holds.cpp',
    'fault/checks/lending.cpp',
    'fault/checks/manager_tables.cpp',
    'fault/checks/node_listings.cpp',
    'fault/checks/nodes.cpp',
    'fault/checks/placements.cpp',
    'fault/checks/preemption.cpp',
    'fault/checks/prerequisites.cpp',
    'fault/checks/reports.cpp',
    'fault/checks/retention.cpp',
    'fault/checks/scheduler_reports.cpp',
    'fault/checks/scheduler_tables.cpp',
    'fault/checks/specs.cpp',
    'fault/checks/steering.cpp',
    'fault/checks/sweeps.cpp',
    'fault/checks/task_listings.cpp',
    'fault/checks/shared_history.cpp',
    'fault/checks/signals.cpp',
    'fault/checks/tasks.cpp',
    'fault/checks/usage.cpp',
    'fault/checks/waiting.cpp',
    'fault/faults/clocks.cpp',
    'fault/faults/faults.cpp',
    'fault/faults/network.cpp',
    'fault/faults/nodes.cpp',
    'fault/faults/processes.cpp',
    'fault/faults/store.cpp',
    'fault/model/admission.cpp',
    'fault/model/rules.cpp',
    'fault/model/scheduler_model.cpp',
    'fault/model/table_dump.cpp',
    'fault/workloads/backfill.cpp',
    'fault/workloads/contention.cpp',
    'fault/workloads/credentials.cpp',
    'fault/workloads/masters.cpp',
    'fault/workloads/polling_masters.cpp',
    'fault/workloads/requests.cpp',
    'fault/workloads/reruns.cpp',
    'fault/workloads/rival_users.cpp',
    'fault/workloads/signals.cpp',
    'fault/workloads/steering.cpp',
    'fault/workloads/submissions.cpp',
    'fault/workloads/sweeps.cpp',
    'fault/workloads/tasks.cpp',
    'fault/workloads/unruly_tasks.cpp',
  ),
  cpp_args: '-Wno-address',  # GCC warns of the test for onTransition beside its definition.
  dependencies: [sim, cli11],
  build_by_default: false,
)

executable(
  'fuzz-messages',
  'fault/fuzz_messages.cpp',
  dependencies: sim,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)

executable(
  'fuzz-hadoop',
  'fault/fuzz_hadoop.cpp',
  dependencies: gateway,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)

executable('yarn-cases', files('yarn/cases.cpp', 'yarn/scenario.cpp'), dependencies: [hadoop, scheduler])
executable('scheduler-bench', 'bench/scheduler.cpp', dependencies: [mimalloc, client, scheduler], build_by_default: false)
executable('hollow-nodes', 'bench/hollow_nodes.cpp', dependencies: [mimalloc, client, node], build_by_default: false)
executable('paced-master', 'bench/paced_master.cpp', dependencies: [client, json], build_by_default: false)
executable('primes', '../docs/primes.cpp', dependencies: client, build_by_default: false)
executable('sdk-calls', 'e2e/sdk_calls.cpp', dependencies: client, build_by_default: false)

subdir('spike')
