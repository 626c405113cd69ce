# Finds all that the library stands on, and names in one message every package that it cannot do
# without. `has` says which optional parts are built.
lacking = []
dl_dep = cc.find_library('dl', required: false)
core_deps = [m_dep, dependency('threads'), dl_dep]

# Static OpenBLAS is hidden in the library, and cannot disturb the host. A shared one is second best.
openblas = dependency('openblas', method: 'pkg-config', required: false)
blas_folders = openblas.found() ? [openblas.get_variable('libdir')] : []
blas_headers = openblas.partial_dependency(compile_args: true)
blas = []
foreach static : {'auto': [true, false], 'static': [true], 'shared': [false]}[get_option('blas')]
  found = [cc.find_library('openblas', dirs: blas_folders, static: static, required: false)]
  if not found[0].found()
    continue
  elif static # which leaves the Fortran and OpenMP run times to its user
    foreach name : ['gfortran', 'gomp']
      found += cc.find_library(name, required: false)
    endforeach
  endif
  lapacke = cc.find_library('lapacke', static: static, required: false)
  if cc.links('#include <cblas.h>\n#include <lapacke.h>\n' +
              'int main(void) { return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 0, 0, 0, 0); }',
              name: static ? 'static OpenBLAS and LAPACKE' : 'shared OpenBLAS and LAPACKE',
              dependencies: [lapacke, found, blas_headers, core_deps])
    blas = [lapacke, found, blas_headers]
    private_blas = static
    break
  endif
endforeach
if blas.length() == 0
  lacking += {'name': 'OpenBLAS with LAPACKE', 'debian': 'libopenblas-dev liblapacke-dev gfortran',
              'conda': 'openblas'}
endif
core_deps = blas + core_deps

# It must be the HDF5 that netCDF uses. On Debian the plain name may stand for an MPI build.
foreach package : [
  {'name': 'netCDF', 'modules': ['netcdf'], 'debian': 'libnetcdf-dev', 'conda': 'libnetcdf'},
  {'name': 'HDF5', 'modules': ['hdf5-serial', 'hdf5'], 'debian': 'libhdf5-dev', 'conda': 'hdf5'},
  {'name': 'zlib', 'modules': ['zlib'], 'debian': 'zlib1g-dev', 'conda': 'zlib'},
]
  found = dependency(package['modules'], method: 'pkg-config', required: false)
  core_deps += found
  lacking += found.found() ? [] : [package]
endforeach

if lacking.length() > 0
  if not find_program('pkg-config', 'pkgconf', required: false).found()
    lacking += {'name': 'pkg-config', 'debian': 'pkgconf', 'conda': 'pkg-config'}
  endif
  lists = {}
  foreach key : ['name', 'debian', 'conda']
    words = []
    foreach package : lacking
      words += package[key]
    endforeach
    lists += {key: (key == 'name' ? ', ' : ' ').join(words)}
  endforeach
  error('libfdnnuq needs these, which were not found: @0@.\n'.format(lists['name']) +
        '  On Debian or Ubuntu: apt-get install @0@\n'.format(lists['debian']) +
        '  With conda: conda install -c conda-forge @0@'.format(lists['conda']))
endif

blas_args = private_blas ? [] : ['-DFQ_SHARED_BLAS']
blas_link_args = []
foreach name : private_blas ? ['openblas_num_threads_env', 'omp_get_max_threads',
                               'omp_get_num_places', 'blas_memory_alloc', 'blas_memory_free'] : []
  blas_link_args += '-Wl,--wrap=' + name
endforeach

# CVODES has the serial vectors and the dense and banded solvers too, and needs no MPI. An archive
# is taken if there is one, since it cannot clash with the host's own version.
has = {'SUNDIALS': cc.has_header_symbol('cvodes/cvodes.h', 'SUNContext_Create',
                                        required: get_option('sundials'))}
if has['SUNDIALS']
  cvodes = cc.find_library('sundials_cvodes', static: true, required: false)
  static = cvodes.found()
  if not static
    cvodes = cc.find_library('sundials_cvodes', required: get_option('sundials'))
  endif
  has += {'SUNDIALS': cvodes.found()}
  core_deps += [cvodes, cc.find_library('sundials_core', static: static, required: false)]
endif

web = [dependency('libcurl', version: '>=7.61', required: get_option('umbridge')),
       dependency('jansson', version: '>=2.10', required: get_option('umbridge'))]
has += {'UM-Bridge': web[0].found() and web[1].found()}
core_deps += has['UM-Bridge'] ? web : []

# Only the parts that are loaded or linked apart from the library use these.
mpi_wanted = get_option('mpi').allowed() ? get_option('mpi') : get_option('petsc')
mpi_dep = dependency('ompi-c', 'mpich', required: mpi_wanted, include_type: 'system')
petsc_deps = [dependency('PETSc', version: '>=3.18', include_type: 'system',
                         required: get_option('petsc').require(mpi_dep.found())), mpi_dep]
has += {'PETSc': petsc_deps[0].found(), 'MPI': mpi_dep.found() and get_option('mpi').allowed()}
summary(has + {'private OpenBLAS': private_blas}, section: 'Optional parts', bool_yn: true)
