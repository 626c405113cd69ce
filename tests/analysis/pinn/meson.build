test_programs += {'name': 'pinn_derivatives', 'sources': files('test_derivatives.c'), 'internal': true}
test_programs += {'name': 'pinn', 'sources': files('test_learning.c', 'systems.c')}
test_programs += {'name': 'pinn_guesses', 'sources': files('test_guesses.c', 'systems.c')}
test_programs += {'name': 'pinn_interface', 'sources': files('test_interface.c', 'systems.c'),
                  'suite': 'threads'}
