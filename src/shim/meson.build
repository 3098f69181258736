# These run inside other people's programs, so they are not instrumented.
plain = ['b_sanitize=none', 'b_coverage=false', 'b_pgo=off', 'optimization=2']

# dlopen() needs its tail call. Unlike an option, a target's arguments override the builder's CFLAGS.
tail_calls = ['-O2', '-foptimize-sibling-calls']

shared_module(
  'shim',
  'answers.c', 'environment.c', 'exec.c', 'files.c', 'image.c', 'libraries.c', 'listings.c',
  'map.c', 'program.c', 'raw.c', 'setup.c', 'shell.c', 'sockets.c', 'temporary.c', 'walks.c',
  name_prefix: '',
  include_directories: include_directories('..'),
  c_args: ['-ftls-model=initial-exec', '-fno-delete-null-pointer-checks', tail_calls],
  link_args: ['-Wl,-z,now', '-Wl,-Bsymbolic-functions'],
  gnu_symbol_visibility: 'hidden',
  override_options: plain,
  install: true,
  install_dir: private_dir,
)

shared_module(
  'audit',
  'audit.c', 'map.c',
  name_prefix: '',
  include_directories: include_directories('..'),
  gnu_symbol_visibility: 'hidden',
  override_options: plain,
  install: true,
  install_dir: private_dir,
)

executable(
  'start',
  'start.c',
  include_directories: include_directories('..'),
  override_options: plain,
  install: true,
  install_dir: private_dir,
)
