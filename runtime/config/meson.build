needs = [policy, toml, pugixml]
config = declare_dependency(
  link_with: static_library(
    'config',
    files(
      'config.cpp',
      'etcd_config.cpp',
      'files.cpp',
      'hadoop.cpp',
      'hadoop_capacity.cpp',
      'hadoop_fair.cpp',
      'hadoop_hints.cpp',
      'hadoop_mappings.cpp',
      'hadoop_preemption.cpp',
      'hadoop_xml.cpp',
      'home.cpp',
      'node_config.cpp',
      'policy_config.cpp',
      'queue_config.cpp',
      'toml_section.cpp',
      'units.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
