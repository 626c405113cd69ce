toy_sources = files('toy.c')
foreach name : ['door', 'processes', 'journal']
  test_programs += {'name': 'workers_' + name, 'internal': true,
    'sources': files('test_' + name + '.c', 'walk.c') + toy_sources,
    'suite': name == 'door' ? 'threads' : []}
endforeach
