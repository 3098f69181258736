configure_file(
  input: 'apparmor.in',
  output: 'berth',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: top_dir / 'share/berth/apparmor',
)

share = get_option('datadir')
install_data('completions/berth.bash', rename: 'berth', install_dir: share / 'bash-completion/completions')
install_data('completions/berth.zsh', rename: '_berth', install_dir: share / 'zsh/site-functions')
install_data('completions/berth.fish', install_dir: share / 'fish/vendor_completions.d')

pages = {'berth': '1', 'berth.yaml': '5'}
foreach command : [
  'check', 'doctor', 'explain', 'export', 'fsck', 'gc', 'init', 'keygen', 'policy', 'pull', 'push',
  'record', 'record-get', 'record-import', 'record-list', 'record-log', 'record-mount',
  'record-recall', 'record-rm', 'record-write', 'reset', 'run', 'shell', 'state', 'trust', 'verify',
  'volume', 'why',
]
  pages += {'berth-' + command: '1'}
endforeach
foreach page, section : pages
  custom_target(
    page + '.' + section,
    command: [generate_manual, page],
    output: page + '.' + section,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + section,
  )
endforeach
