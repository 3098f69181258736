project('berth', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=release', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DBERTH_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72',
  cc.get_supported_arguments(
    '-Wconversion', '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes',
    '-Wundef', '-Wvla', '-Wwrite-strings', '-fstack-protector-strong',
  ),
  language: 'c',
)

libraries = [
  dependency('glib-2.0', version: '>= 2.72', include_type: 'system'),
  dependency('jansson', version: '>= 2.13'),
  dependency('nettle'),
  dependency('yaml-0.1'),
]

# berth finds these from its own path, so that an installation can be moved.
top_dir = import('fs').parent(get_option('prefix') / get_option('bindir'))
private_dir = top_dir / 'lib/berth'

subdir('src')
subdir('src/shim')
subdir('data')
subdir('tests/unit')
subdir('tests/fuzz')
subdir('tests/e2e/programs')

install_subdir('docs', install_dir: get_option('datadir') / 'doc/berth', strip_directory: true)
