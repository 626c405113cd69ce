test_programs += {'name': 'ode', 'sources': files('test_ode.c')}
test_programs += {'name': 'fractional', 'sources': files('test_fractional.c')}
