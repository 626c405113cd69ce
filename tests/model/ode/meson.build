test_programs += {'name': 'ode', 'sources': files('test_ode.c', 'systems.c')}
test_programs += {'name': 'ode_decay', 'sources': files('test_decay.c', 'systems.c')}
test_programs += {'name': 'ode_jumps', 'sources': files('test_jumps.c', 'systems.c')}
test_programs += {'name': 'fractional', 'sources': files('test_fractional.c')}
