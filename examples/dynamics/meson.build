examples += {'name': 'nyc_covid', 'dependencies': example_support_dep, 'smoke': ['--quick'],
             'sources': files('epidemic.c', 'epidemic_fit.c', 'epidemic_forecast.c', 'nyc_covid.c'),
             'about': 'An epidemic model of New York City: identifiability, fit and forecasts'}
examples += {'name': 'nyc_plots', 'script': files('nyc_plots.py'),
             'smoke': [files('curves_sample.csv'), 'nyc_figures'],
             'about': 'Draws the curves of nyc_covid, whose --plots runs it'}
examples += {'name': 'alzheimer', 'dependencies': example_support_dep, 'smoke': ['--subjects', '20'],
             'sources': files('alzheimer.c', 'cascade.c', 'cohort.c', 'progression.c'),
             'about': 'A biomarker cascade: population fit and personalised predictions'}
