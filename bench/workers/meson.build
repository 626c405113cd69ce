bench_cases += {'name': 'worker_overhead', 'sources': files('overhead.c'), 'internal': true}
bench_cases += {'name': 'worker_scaling', 'sources': files('scaling.c')}
bench_cases += {'name': 'worker_peers', 'script': files('peers.py')}
