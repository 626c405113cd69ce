examples += {'name': 'plots', 'script': 'plots/plots.py', 'needs': 'PETSc',
             'smoke': ['--quick', 'figures'],
             'about': 'The paper\'s figures and the HTML report, in build/plots'}
