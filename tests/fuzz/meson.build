# Without libFuzzer the targets are still compiled, so that they keep up with the code.
foreach name : ['commit', 'config', 'git', 'image', 'index', 'manifest', 'mounts', 'network', 'settings', 'text', 'tree']
  sources = ['fuzz_' + name + '.c'] + (name == 'image' ? ['../../src/shim/image.c'] : [])
  if get_option('fuzz')
    executable('fuzz-' + name, sources, dependencies: remote, link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz-' + name, sources, dependencies: remote)
  endif
endforeach
