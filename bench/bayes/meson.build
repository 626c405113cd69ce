bench_cases += {'name': 'misfit', 'sources': files('misfit.c'), 'internal': true}
bench_cases += {'name': 'priors', 'script': files('priors.py')}
