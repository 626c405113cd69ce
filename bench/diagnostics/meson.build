bench_cases += {'name': 'diagnostics', 'script': files('diagnostics.py')}
