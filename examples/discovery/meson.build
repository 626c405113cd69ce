examples += {'name': 'discover', 'about': 'Differential equations from a CSV time series',
             'sources': files('discover.c', 'record.c'), 'dependencies': example_table_dep,
             'needs': 'libcsv', 'smoke': ['--infer']}
examples += {'name': 'discover_burgers', 'about': 'A PDE from a noisy field',
             'script': 'discovery/burgers.py'}
examples += {'name': 'discover_actively', 'about': 'Equations from few, well-chosen measurements',
             'script': 'discovery/actively.py'}
