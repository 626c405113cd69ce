pinn_study_dep = declare_dependency(sources: files('models.c', 'study.c'),
  include_directories: include_directories('.'), dependencies: example_support_dep)
examples += {'name': 'pinn_epidemic', 'sources': files('pinn_epidemic.c'),
  'about': 'Physics-informed networks learn an epidemic: integer-order, delay and fractional models',
  'dependencies': pinn_study_dep, 'smoke': ['--model', 'i5', '--ensemble', '2']}
