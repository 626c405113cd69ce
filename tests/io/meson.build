test_programs += {'name': 'file', 'sources': files('test_file.c'), 'internal': true,
  'suite': 'threads'}
