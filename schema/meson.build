capnp_tool = find_program('capnp')
schema_headers = []
schema_sources = []
foreach name : ['model', 'config', 'connection', 'client', 'overview', 'master', 'node', 'scheduler', 'store', 'message']
  generated = custom_target(
    name + '.capnp',
    input: name + '.capnp',
    output: [name + '.capnp.h', name + '.capnp.c++'],
    command: [capnp_tool, 'compile', '--src-prefix=' + meson.current_source_dir(), '-oc++:@OUTDIR@', '@INPUT@'],
    depend_files: ['model.capnp', 'config.capnp', 'connection.capnp'],
  )
  schema_headers += generated[0]
  schema_sources += generated[1]
endforeach

schema = declare_dependency(
  sources: schema_headers,
  link_with: static_library('schema', schema_headers + schema_sources, dependencies: capnp),
  dependencies: capnp,
  include_directories: root,
)
