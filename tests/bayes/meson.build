test_programs += [
  {'name': 'prior', 'sources': files('test_prior.c'), 'internal': true},
  {'name': 'likelihood', 'sources': files('test_likelihood.c'), 'internal': true},
  {'name': 'problem', 'sources': files('test_problem.c'), 'internal': true},
  {'name': 'field', 'sources': files('test_field.c'), 'internal': true},
]
test_programs += {'name': 'interrupt', 'sources': files('test_interrupt.c')}
