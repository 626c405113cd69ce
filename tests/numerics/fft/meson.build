test_programs += {'name': 'fft', 'sources': files('test_fft.c'), 'internal': true}
