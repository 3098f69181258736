# Without libFuzzer the targets are still compiled, so that they keep up with the code.
foreach name : ['manifest']
  source = 'fuzz_' + name + '.c'
  if get_option('fuzz')
    executable('fuzz-' + name, source, dependencies: remote, link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz-' + name, source, dependencies: remote)
  endif
endforeach
