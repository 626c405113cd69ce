examples += [
  {'name': 'bayesian_surrogate', 'about': 'A surrogate with error bars, from a Bayesian network',
   'sources': files('surrogate.c'), 'dependencies': example_support_dep, 'smoke': ['steps=1000']},
  {'name': 'sgmcmc', 'about': 'Logistic regression on 5,000 rows, from minibatches',
   'script': 'sgmcmc/logistic.py'},
]
