test_programs += {'name': 'bayesian_network', 'sources': files('test_bayesian_network.c'),
                  'internal': true}
