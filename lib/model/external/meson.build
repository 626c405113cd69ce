core_sources += files('command.c', 'decimal.c', 'deck.c', 'dry_run.c', 'files.c', 'http.c',
  'instructions.c', 'pest.c', 'process.c', 'program.c', 'results.c', 'scan.c', 'template.c',
  'umbridge.c')
core_deps += [dependency('libcurl', version: '>=7.85'), dependency('jansson')]
