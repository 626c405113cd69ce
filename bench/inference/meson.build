foreach name : ['papers', 'zoo', 'hard', 'audit']
  bench_cases += {'name': 'infer_' + name, 'sources': files(name + '.c', 'runs.c'),
                  'dependencies': name == 'audit' ? zoo_dep : [zoo_dep, published_dep],
                  'internal': name == 'audit'}
endforeach
