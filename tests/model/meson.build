test_programs += {'name': 'callback', 'sources': files('test_callback.c')}
