core_sources += files('disk.c', 'file.c', 'image.c', 'variables.c')

# It must be the HDF5 that netCDF uses. On Debian the plain name may stand for an MPI build.
core_deps += [dependency('netcdf'), dependency('hdf5-serial', 'hdf5'), dependency('zlib')]
