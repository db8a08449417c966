project('sear', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
if not cc.version().version_compare(cc.get_id() == 'clang' ? '>= 22' : '>= 16')
  error('sear needs GCC 16 or clang 22. Choose one as in: CC=clang-22 make')
endif

standard = '-std=gnu23' # Debian 12's Meson has no c_std of that name.
add_project_arguments(
  standard, '-D_GNU_SOURCE', '-DSEAR_RELEASE="@0@"'.format(meson.project_version()),
  '--embed-dir=' + meson.project_source_root(), '--embed-dir=' + meson.project_build_root(),
  '-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wmissing-prototypes', '-Wvla',
  # The kernel refuses a structure whose unions are not zero beyond the member that is set.
  cc.get_id() == 'gcc' ? '-fzero-init-padding-bits=all' : [],
  language: 'c',
)
add_project_link_arguments('-Wl,--build-id', language: 'c')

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

bpf_arguments = [
  standard, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-Wextra', '-Werror',
  '-DTARGET_' + host_machine.cpu_family(), '-I', meson.current_source_dir() / 'src',
  # For the kernel's integer types, which are the same on both machines.
  '-idirafter', '/usr/include/@0@-linux-gnu'.format(build_machine.cpu_family()),
]
# What is embedded is named .elf, or Meson would link it.
bpf = []
foreach source : ['src/capture/sampler.bpf.c', 'src/capture/waits.bpf.c',
                  'src/object/symbol_lookup.bpf.c', 'src/syscalls/calls.bpf.c',
                  'src/probing/ticket_copier.bpf.c']
  bpf += custom_target(input: source, output: '@BASENAME@.elf',
    depfile: '@BASENAME@.d',
    command: [find_program('clang-22'), bpf_arguments, '-MD', '-MF', '@DEPFILE@',
      '-c', '@INPUT@', '-o', '@OUTPUT@'])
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
runtime_image = custom_target(input: runtime, output: 'runtime.elf',
  command: ['cp', '@INPUT@', '@OUTPUT@'])
subdir('src')

core = declare_dependency(
  link_with: static_library('sear', core_sources, bpf, call_names, runtime_image,
    include_directories: 'src', dependencies: libraries),
  include_directories: 'src',
  dependencies: libraries,
)
sear = executable('sear', cli_sources, dependencies: core)
# For the tarball. The older kind of search path also serves the libraries' own needs.
executable('sear-portable', objects: sear.extract_all_objects(recursive: false), dependencies: core,
  link_args: ['-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib/sear'], build_by_default: false)

subdir('tests')
