test_programs += [
  {'name': 'adjoint_check', 'sources': files('test_adjoint_check.c')},
  {'name': 'thermal_fin', 'sources': files('test_thermal_fin.c'), 'suite': 'threads'},
]
if petsc_module.length() > 0
  test_programs += [
    {'name': 'diffusion_reaction', 'sources': files('test_diffusion_reaction.c'),
     'depends': petsc_module},
    {'name': 'poisson', 'sources': files('test_poisson.c'), 'internal': true,
     'depends': petsc_module},
  ]
endif
