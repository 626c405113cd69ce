bench_cases += {'name': 'pinn_training', 'script': files('training.py')}
bench_cases += {'name': 'pinn_accuracy', 'sources': files('accuracy.c'),
                'dependencies': pinn_study_dep, 'needs': 'libcsv'}
