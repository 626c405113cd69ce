test_programs += [
  {'name': 'adjoint_check', 'sources': files('test_adjoint_check.c')},
  {'name': 'thermal_fin', 'sources': files('test_thermal_fin.c'), 'suite': 'threads'},
]
foreach entry : [
  {'name': 'diffusion_reaction', 'sources': files('test_diffusion_reaction.c'), 'suite': 'threads'},
  {'name': 'residual_model', 'sources': files('test_residual_model.c')},
  {'name': 'poisson', 'sources': files('test_poisson.c'), 'internal': true},
  {'name': 'petsc_guest', 'sources': files('test_petsc_guest.c', 'host.c'),
   'dependencies': [openblas, dl_dep]},
  {'name': 'petsc_host', 'sources': files('test_petsc_host.c', 'host.c'),
   'dependencies': [openblas, petsc_deps]},
]
  test_programs += entry + {'depends': petsc_module, 'needs': 'PETSc'}
endforeach
