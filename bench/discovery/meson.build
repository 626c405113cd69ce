bench_cases += {'name': 'discovery_regression', 'script': files('regression.py')}
bench_cases += {'name': 'discovery_series', 'script': files('series.py')}
