bench_cases += {'name': 'sgld_steps', 'script': files('sgld_steps.py')}
bench_cases += {'name': 'sgmcmc_digits', 'script': files('digits.py')}
