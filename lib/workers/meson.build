core_sources += files('absurd.c', 'ahead.c', 'ask_tell.c', 'board.c', 'crew.c', 'dispatch.c', 'door.c',
  'fibre.c', 'journal.c', 'outage.c', 'processes.c', 'recheck.c', 'record.c',
  'runs.c', 'schedule.c', 'settle.c',
  'threads.c')
