test_programs += {'name': 'caputo_weights', 'sources': files('test_weights.c'), 'internal': true}
