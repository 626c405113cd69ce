bench_cases += {'name': 'python_callback', 'script': files('callback.py')}
