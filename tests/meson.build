# Nothing here is built by default, so the test libraries are needed only by those who test.
# They have no pkg-config files, and may be installed after this folder is configured.
test_main = static_library('test-main', 'main.cpp', build_by_default: false)

executable(
  'unit-tests',
  files(
    'unit/channel_test.cpp',
    'unit/config_test.cpp',
    'unit/model_test.cpp',
    'unit/scheduler_test.cpp',
    'unit/store_test.cpp',
    'unit/task_matcher_test.cpp',
  ),
  dependencies: sim,
  link_with: test_main,
  link_args: '-lrapidcheck',
  build_by_default: false,
)

executable(
  'scenario-tests',
  files(
    'scenario/batch_test.cpp',
    'scenario/manager_recovery_test.cpp',
    'scenario/master_test.cpp',
    'scenario/node_recovery_test.cpp',
  ),
  dependencies: sim,
  link_with: test_main,
  build_by_default: false,
)

executable(
  'explore',
  files('fault/explore.cpp', 'fault/faults.cpp', 'fault/workloads.cpp'),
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

executable('primes', '../docs/primes.cpp', dependencies: client, build_by_default: false)
