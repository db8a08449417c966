# cmocka is not looked for, as it may be installed only after the build was set up.
test_programs = [executable('unit-tests',
  'unit/main.c',
  'unit/test_base.c',
  'unit/test_capture.c',
  'unit/test_events.c',
  'unit/test_lang.c',
  'unit/test_names.c',
  'unit/test_resolve.c',
  'unit/test_sear_file.c',
  'unit/test_unwind.c',
  dependencies: core, link_args: '-lcmocka', build_by_default: false)]
test_programs += executable('elfutils-oracle', 'elfutils_oracle.c', dependencies: core,
  build_by_default: false)
test_programs += executable('decode-text', 'decode_text.c', dependencies: core,
  build_by_default: false)
executable('replay', '../bench/replay.c', dependencies: core, build_by_default: false)
executable('large', '../bench/large.c', dependencies: core, build_by_default: false)
if cc.get_id() == 'clang'
  fuzzer = executable('fuzz-parsers',
    'fuzz/code.c', 'fuzz/main.c', 'fuzz/profiles.c', 'fuzz/texts.c', 'fuzz/views.c',
    dependencies: core, link_args: '-fsanitize=fuzzer', build_by_default: false)
  test_programs += get_option('b_sanitize').contains('address') ? [fuzzer] : []
endif
alias_target('test-programs', test_programs)
