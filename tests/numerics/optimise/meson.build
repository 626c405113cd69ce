test_programs += {'name': 'minimise', 'sources': files('test_minimise.c'), 'internal': true}
