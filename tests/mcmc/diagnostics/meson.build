test_programs += {'name': 'diagnostics', 'sources': files('test_diagnostics.c'), 'internal': true,
  'suite': 'threads'}
