core_sources += files('disk.c', 'file.c', 'get.c', 'guest.c', 'image.c', 'put.c')

if cc.get_define('H5_HAVE_THREADSAFE', prefix: '#include <H5pubconf.h>', dependencies: core_deps) == ''
  warning('This HDF5 is not thread-safe, so a host that links it too must not call it while ' +
          'another thread is in libfdnnuq. Those of Debian and conda-forge are.')
endif
