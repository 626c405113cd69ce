well_solver = executable('well', 'well.c', dependencies: m_dep, build_by_default: false)
examples += {'name': 'executable', 'about': 'A file-driven solver, run through PEST files',
             'sources': files('calibrate.c'), 'depends': [well_solver],
             'c_args': ['-DWELL_SOLVER="@0@"'.format(well_solver.full_path())],
             'smoke': ['target_ess=400']}
