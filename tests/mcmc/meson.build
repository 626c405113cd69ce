foreach name : ['gaussian']
  test_programs += {'name': name, 'sources': files('test_' + name + '.c'), 'internal': true}
endforeach
