test_programs += {'name': 'special', 'sources': files('test_special.c'), 'internal': true}
