bench_cases += {'name': 'diffusion_reaction_solve', 'sources': files('diffusion_reaction.c'),
                'dependencies': petsc_deps, 'needs': 'PETSc'}
bench_cases += {'name': 'thermal_fin_solve', 'script': files('thermal_fin.py')}
