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
  dependency('zlib'),
  dependency('liblzma'),
  dependency('libdeflate'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true),
  dependency('jansson'),
  dependency('libbpf'),
  dependency('libdebuginfod').partial_dependency(compile_args: true, includes: true),
  cc.find_library('iberty'),
  cc.find_library('m'),
  cc.find_library('resolv'), # for base64
]

embed = generator(find_program('scripts/embed'),
  output: '@PLAINNAME@.h', arguments: '@INPUT@', capture: true)
web = embed.process('web/causal.css', 'web/flame_svg.css', 'web/flame_svg.js', 'web/page.css', 'web/page.html',
  'web/page.js', 'web/page_graph.js', 'web/page_layout.js', 'web/page_model.js',
  'web/page_tables.js', 'web/page_text.js', 'web/page_timeline.js')
one_liners = embed.process('one-liners/blocklat.bt', 'one-liners/execs.bt', 'one-liners/funclat.bt',
  'one-liners/opens.bt', 'one-liners/queuelat.bt', 'one-liners/tcpspans.bt')

bpf_arguments = [
  '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-Wextra', '-Werror',
  '-DTARGET_' + host_machine.cpu_family(), '-I', meson.current_source_dir() / 'src',
  # For the kernel's integer types, which are the same on both machines.
  '-idirafter', '/usr/include/@0@-linux-gnu'.format(build_machine.cpu_family()),
]
bpf = []
foreach source : ['src/capture/sampler.bpf.c', 'src/capture/waits.bpf.c',
                  'src/object/symbol_lookup.bpf.c', 'src/syscalls/calls.bpf.c',
                  'src/probing/ticket_copier.bpf.c']
  bpf += embed.process(custom_target(input: source, output: '@BASENAME@.o',
    depfile: '@BASENAME@.d',
    command: [find_program('clang'), bpf_arguments, '-MD', '-MF', '@DEPFILE@',
      '-c', '@INPUT@', '-o', '@OUTPUT@']))
endforeach

call_headers = {'calls_64.h': 'asm/unistd.h'}
if host_machine.cpu_family() == 'x86_64'
  call_headers += {'calls_32.h': 'asm/unistd_32.h'}
endif
call_names = []
foreach output, header : call_headers
  call_names += custom_target(output: output, capture: true,
    command: [find_program('scripts/list-system-calls'), header, cc.cmd_array()])
endforeach

subdir('runtime')
subdir('src')

core = declare_dependency(
  link_with: static_library('sear', core_sources, web, bpf, call_names, runtime_header,
    include_directories: 'src', dependencies: libraries),
  include_directories: 'src',
  dependencies: libraries,
)
sear = executable('sear', cli_sources, one_liners, dependencies: core)
# For the tarball. The older kind of search path also serves the libraries' own needs.
executable('sear-portable', objects: sear.extract_all_objects(recursive: false), dependencies: core,
  link_args: ['-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib/sear'], build_by_default: false)

subdir('tests')
