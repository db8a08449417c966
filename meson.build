project('sear', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DSEAR_RELEASE="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wconversion', '-Wno-sign-conversion',
 '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  language: 'c',
)

libraries = [
  dependency('threads'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('liblzma'),
  dependency('libdeflate'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true),
  dependency('jansson'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]

embed = generator(find_program('scripts/embed'),
  output: '@PLAINNAME@.h', arguments: '@INPUT@', capture: true)
web = embed.process('web/flame_svg.css', 'web/flame_svg.js')

subdir('src')

core = declare_dependency(
  link_with: static_library('sear', core_sources, web,
    include_directories: 'src', dependencies: libraries),
  include_directories: 'src',
  dependencies: libraries,
)
executable('sear', cli_sources, dependencies: core, install: true)

subdir('tests')
