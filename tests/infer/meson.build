toy_dep = declare_dependency(include_directories: include_directories('.'), dependencies: zoo_dep,
  link_with: static_library('toy', 'toy.c', 'decay.c', include_directories: public_include,
    dependencies: [support_dep, zoo_dep], build_by_default: false))

foreach name : ['kernels', 'situations', 'cheap_models', 'closed_forms', 'fit', 'failures',
                'changed_solver']
  test_programs += {'name': 'infer_' + name, 'sources': files('test_' + name + '.c'),
                    'dependencies': toy_dep}
endforeach

test_programs += [
  {'name': 'infer_decisions', 'sources': files('test_decisions.c'), 'internal': true},
  {'name': 'infer_zoo', 'sources': files('test_zoo.c'), 'dependencies': toy_dep, 'suite': 'slow'},
]
