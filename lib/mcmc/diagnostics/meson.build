core_sources += files('measure.c', 'mixing.c', 'pareto.c', 'public.c', 'series.c', 'sort.c')
