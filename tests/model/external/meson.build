external_support = files('workbench.c')
mock_server = files('mock_server.c')
test_programs += [
  {'name': 'decimal', 'sources': files('test_decimal.c'), 'internal': true},
  {'name': 'command_formats', 'sources': [files('test_formats.c'), external_support]},
  {'name': 'command_pest', 'sources': [files('test_pest.c'), external_support]},
  {'name': 'command_process', 'sources': [files('test_process.c'), external_support],
   'internal': true},
  {'name': 'command_folders', 'sources': [files('test_folders.c'), external_support],
   'suite': 'threads'},
  {'name': 'umbridge', 'sources': [files('test_umbridge.c'), mock_server, external_support],
   'needs': 'UM-Bridge', 'suite': 'threads'},
  {'name': 'umbridge_python', 'sources': [files('test_umbridge_python.c'), external_support],
   'needs': 'UM-Bridge'},
]

small_solver = executable('small_solver', 'solver.c', build_by_default: false)
test_programs += {'name': 'external_inference', 'depends': [small_solver], 'suite': 'slow',
                  'sources': [files('test_inference.c'), mock_server, external_support],
                  'c_args': ['-DSOLVER="@0@"'.format(small_solver.full_path())]}
test_programs += {'name': 'external_rounding', 'suite': 'slow',
                  'sources': [files('test_rounding.c'), external_support]}
