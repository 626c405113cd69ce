foreach name : ['gaussian', 'partners']
  test_programs += {'name': name, 'sources': files('test_' + name + '.c'), 'internal': true}
endforeach
