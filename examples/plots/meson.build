examples += {'name': 'plots', 'script': files('plots.py'), 'needs': 'PETSc',
             'smoke': ['--quick', 'figures'],
             'about': 'The paper\'s figures and the HTML report, in build/plots'}
