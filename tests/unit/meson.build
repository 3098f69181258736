cmocka = dependency('cmocka', required: false, disabler: true)

foreach name : ['file', 'identity', 'overlap', 'path', 'node_kind', 'quantity', 'relocate', 'remap', 'request', 'resolve', 'rule', 'sighting', 'tree']
  test(
    name,
    executable('test-' + name, 'test_' + name + '.c', dependencies: [core, cmocka]),
    env: {'G_SLICE': 'always-malloc'},
    timeout: 300,
  )
endforeach
