core_sources += files('command.c', 'decimal.c', 'deck.c', 'dry_run.c', 'files.c', 'instructions.c',
  'links.c', 'pest.c', 'process.c', 'program.c', 'results.c', 'scan.c', 'spawn.c', 'template.c', 'warden.c')
core_sources += has['UM-Bridge'] ? files('http.c', 'umbridge.c') : files('umbridge_absent.c')
