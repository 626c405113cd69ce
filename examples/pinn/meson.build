pinn_study_dep = declare_dependency(sources: files('models.c', 'study.c'),
  include_directories: include_directories('.'), dependencies: example_table_dep)
examples += {'name': 'pinn_epidemic', 'sources': files('pinn_epidemic.c'),
  'about': 'Physics-informed networks learn an epidemic: integer-order, delay and fractional models',
  'dependencies': pinn_study_dep, 'needs': 'libcsv', 'smoke': ['--model', 'i5', '--ensemble', '2']}
example_tests += {'name': 'pinn_epidemics', 'sources': files('test_epidemics.c'), 'suite': 'slow',
  'dependencies': pinn_study_dep, 'needs': 'libcsv'}
