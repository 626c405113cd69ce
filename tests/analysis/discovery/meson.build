foreach name : ['sparse_fit', 'terms', 'series', 'fields', 'planner']
  test_programs += {'name': 'discovery_' + name, 'sources': files('test_' + name + '.c', 'known.c'),
                    'internal': true}
endforeach
