executable(
  'spike-tests',
  files('http_test.cpp', 'measure_test.cpp', 'messages_test.cpp', 'plan_test.cpp', 'tick_test.cpp'),
  dependencies: [demandspike_app, sim],
  link_with: test_main,
  link_args: '-lrapidcheck',
  build_by_default: false,
)
