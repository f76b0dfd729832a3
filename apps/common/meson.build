needs = [client, cli11, zlib]
common = declare_dependency(
  link_with: static_library(
    'common',
    files(
      'spool.cpp',
      'follow/batch_output.cpp',
      'follow/container_number.cpp',
      'follow/follow.cpp',
      'follow/follower.cpp',
      'follow/kill_on_interrupt.cpp',
      'follow/live_output.cpp',
      'follow/log_reader.cpp',
      'follow/master_lines.cpp',
      'follow/result_feed.cpp',
      'follow/stream_output.cpp',
      'html/chart.cpp',
      'html/page.cpp',
      'stdin/caller_stdin.cpp',
      'stdin/stdin_feed.cpp',
      'terminal/interactive_terminal.cpp',
      'terminal/output_file.cpp',
      'terminal/responsive_output.cpp',
      'terminal/table.cpp',
    ),
    dependencies: needs,
  ),
  dependencies: needs,
)
