comma_locale = custom_target('comma_locale', output: 'comma', build_by_default: false,
  command: ['sh', '-c', 'localedef -i de_DE -f ISO-8859-1 "$0"', '@OUTPUT@'])

test_programs += [
  {'name': 'posterior', 'sources': files('test_posterior.c', 'sample.c'), 'internal': true},
  {'name': 'posterior_file', 'sources': files('test_posterior_file.c', 'sample.c'),
   'internal': true, 'needs': 'netCDF', 'dependencies': netcdf_dep, 'depends': comma_locale,
   'c_args': '-DLOCALE_FOLDER="@0@"'.format(meson.current_build_dir())},
]
