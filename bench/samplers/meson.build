bench_cases += {'name': 'surrogate_ess', 'script': files('surrogate_ess.py')}
