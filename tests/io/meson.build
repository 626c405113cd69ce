# The library does not use netCDF. These tests do, as another program that reads its files.
netcdf_dep = dependency('netcdf', method: 'pkg-config', required: false)
has += {'netCDF': netcdf_dep.found()}

test_programs += [
  {'name': 'file', 'sources': files('test_file.c'), 'internal': true,
   'needs': 'netCDF', 'dependencies': netcdf_dep, 'suite': 'threads'},
  {'name': 'file_output', 'sources': files('test_output.c'), 'internal': true,
   'needs': 'netCDF', 'dependencies': netcdf_dep, 'suite': 'threads'},
  {'name': 'file_host', 'sources': files('test_host.c'), 'internal': true,
   'needs': 'netCDF', 'dependencies': netcdf_dep},
]
