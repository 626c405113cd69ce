test_programs += [
  {'name': 'sgmcmc', 'sources': files('test_sgmcmc.c'), 'suite': 'threads'},
  {'name': 'sgmcmc_parts', 'sources': files('test_parts.c'), 'internal': true},
  {'name': 'sgmcmc_exchange', 'sources': files('test_exchange.c'), 'internal': true, 'suite': 'slow'},
]
