epidemic = files('epidemic.c', 'epidemic_fit.c', 'epidemic_forecast.c')
cascade = files('cascade.c', 'cohort.c', 'progression.c')
reads_csv = {'dependencies': example_table_dep, 'needs': 'libcsv'}
examples += [
  {'name': 'nyc_covid', 'sources': epidemic + files('nyc_covid.c'), 'smoke': ['--quick'],
   'about': 'An epidemic model of New York City: identifiability, fit and forecasts'} + reads_csv,
  {'name': 'nyc_plots', 'script': 'dynamics/nyc_plots.py',
   'smoke': [files('curves_sample.csv'), 'nyc_figures'],
   'about': 'Draws the curves of nyc_covid, whose --plots runs it'},
  {'name': 'alzheimer', 'sources': cascade + files('alzheimer.c'), 'smoke': ['--subjects', '20'],
   'about': 'A biomarker cascade: population fit and personalised predictions'} + reads_csv,
]
example_tests += [
  {'name': 'epidemic', 'sources': epidemic + files('test_epidemic.c')} + reads_csv,
  {'name': 'table', 'sources': cascade + files('test_table.c')} + reads_csv,
  {'name': 'cascade', 'sources': cascade + files('test_cascade.c'), 'suite': 'slow'} + reads_csv,
]
