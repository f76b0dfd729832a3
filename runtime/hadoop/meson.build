# Only the gateway's own program links these, so that `heddle` starts no slower for them.
protobuf = dependency('protobuf-lite')
gsasl = dependency('libgsasl')

generated = custom_target(
  'protocol.proto',
  input: 'protocol.proto',
  output: ['protocol.pb.h', 'protocol.pb.cc'],
  command: [find_program('protoc'), '--proto_path=@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '@INPUT@'],
)
# Unoptimised, since that halves its compile time and little of the gateway's time is spent in it.
protocol = static_library('schema-hadoop', generated, dependencies: protobuf, override_options: ['optimization=0'])

needs = [client, yarn, protobuf, gsasl]
hadoop = declare_dependency(
  sources: generated[0],
  link_with: static_library(
    'hadoop',
    generated[0],
    files(
      'asks.cpp',
      'attempt.cpp',
      'attempt_calls.cpp',
      'client_service.cpp',
      'container_service.cpp',
      'dialogue.cpp',
      'digest_login.cpp',
      'gateway.cpp',
      'manager_link.cpp',
      'master_service.cpp',
      'queries.cpp',
      'records.cpp',
      'server.cpp',
      'site.cpp',
      'socket_owner.cpp',
    ),
    link_with: protocol,
    dependencies: needs,
  ),
  dependencies: needs,
)
