cmocka = dependency('cmocka', required: false)
if cmocka.found()
  executable('unit-tests',
    'unit/main.c',
    'unit/test_base.c',
    'unit/test_events.c',
    'unit/test_lang.c',
    'unit/test_names.c',
    'unit/test_resolve.c',
    'unit/test_sear_file.c',
    'unit/test_unwind.c',
    dependencies: [core, cmocka], build_by_default: false)
endif
executable('elfutils-oracle', 'elfutils_oracle.c', dependencies: core, build_by_default: false)
executable('decode-text', 'decode_text.c', dependencies: core, build_by_default: false)
executable('replay', '../bench/replay.c', dependencies: core, build_by_default: false)
