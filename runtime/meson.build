# It runs inside other programs, so it has no sanitizer and needs only the C library.
runtime = shared_module('sear_runtime',
  'counters.c', 'delays.c', 'sites.c', 'threads.c', 'waits.c', 'wrappers.c',
  '../src/arch/arch.c', '../src/arch/arm64.c', '../src/arch/x86.c',
  '../src/unwind/expression.c', '../src/unwind/step.c',
  name_prefix: '',
  include_directories: '../src',
  gnu_symbol_visibility: 'hidden',
  c_args: ['-fno-sanitize=all', '-ffunction-sections', '-fdata-sections', '-U_FORTIFY_SOURCE'],
  link_args: ['-fno-sanitize=all', '-s', '-Wl,-z,now,-z,initfirst,-z,defs'],
  override_options: ['b_sanitize=none', 'optimization=2'],
)
