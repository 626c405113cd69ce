published = files('published.c')
published_dep = declare_dependency(sources: published, include_directories: include_directories('.'))
examples += [
  {'name': 'minimal', 'about': 'The program in the README', 'sources': files('minimal.c')},
  {'name': 'thermal_fin', 'about': 'A conductivity field of 100 coefficients, written as VTK',
   'sources': files('thermal_fin.c') + published},
  {'name': 'paper_thermal_fin', 'about': 'The paper\'s error and acceptance tables beside ours',
   'sources': files('paper_thermal_fin.c') + published, 'smoke': ['--short']},
  {'name': 'own_kernel', 'about': 'An MCMC kernel written against the public headers',
   'sources': files('own_kernel.c')},
  {'name': 'diffusion_reaction', 'about': 'Two coefficients of a nonlinear PDE (the default)',
   'sources': files('diffusion_reaction.c') + published, 'needs': 'PETSc'},
  {'name': 'paper_diffusion_reaction', 'about': 'The paper\'s first experiment beside ours',
   'sources': files('paper_diffusion_reaction.c') + published, 'needs': 'PETSc',
   'smoke': ['--short']},
]
example_tests += {'name': 'infer_published', 'sources': files('test_published.c') + published,
                  'suite': 'slow'}
