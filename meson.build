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

# Loading these would be a tenth of a run's start, so the launcher takes them from their archives.
libraries = []
launcher_libraries = []
headers = []
foreach name, version : {'glib-2.0': '2.72', 'jansson': '2.13', 'nettle': '3', 'yaml-0.1': '0.1'}
  options = {'version': '>= ' + version, 'include_type': 'system'}
  libraries += dependency(name, kwargs: options)
  launcher_libraries += dependency(name, static: get_option('static_launcher'), kwargs: options)
  headers += libraries[-1].partial_dependency(compile_args: true, includes: true)
endforeach

# berth finds these from its own path, so that an installation can be moved.
top_dir = import('fs').parent(get_option('prefix') / get_option('bindir'))
private_dir = top_dir / 'lib/berth'

subdir('src')
subdir('src/shim')
subdir('data')
subdir('tests/unit')
subdir('tests/fuzz')
subdir('tests/e2e/shim/programs')

doc_dir = get_option('datadir') / 'doc/berth'
install_subdir('docs', install_dir: doc_dir, strip_directory: true)
install_data('CHANGELOG.md', install_dir: doc_dir)
