# The tests compile these themselves. They are listed so that clang-tidy finds their flags.
foreach name : ['listing_calls', 'path_calls', 'process_calls']
  executable(name, name + '.c', build_by_default: false)
endforeach
