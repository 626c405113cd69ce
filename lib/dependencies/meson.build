# Finds all that the library stands on, and names in one message every package that it cannot do
# without. `has` says which optional parts are built.
required = {
  'a C compiler': {'debian': 'gcc libc6-dev', 'conda': 'c-compiler'},
  'pkg-config': {'debian': 'pkgconf', 'conda': 'pkg-config'},
  'OpenBLAS with LAPACKE': {'debian': 'libopenblas-dev liblapacke-dev gfortran', 'conda': 'openblas'},
  'HDF5': {'debian': 'libhdf5-dev', 'conda': 'hdf5'},
  'zlib': {'debian': 'zlib1g-dev', 'conda': 'zlib'},
}
present = []
if add_languages('c', required: false, native: false)
  subdir('required')
endif

names = []
debian = []
conda = []
foreach name, packages : required
  if name not in present
    names += name
    debian += packages['debian']
    conda += packages['conda']
  endif
endforeach
if names.length() > 0
  error('libfdnnuq needs these, which were not found: @0@.\n'.format(', '.join(names)) +
        '  On Debian or Ubuntu: apt-get install @0@\n'.format(' '.join(debian)) +
        '  With conda: conda install -c conda-forge @0@'.format(' '.join(conda)))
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
if mpi_dep.found() and mpi_dep.name() == 'mpich' # which also lists what only a static link needs
  mpi_dep = declare_dependency(dependencies: [mpi_dep.partial_dependency(compile_args: true),
    cc.find_library('mpich', dirs: mpi_dep.get_variable('libdir'))])
endif
petsc_deps = [dependency('PETSc', version: '>=3.18', include_type: 'system',
                         required: get_option('petsc').require(mpi_dep.found())), mpi_dep]
has += {'PETSc': petsc_deps[0].found(), 'MPI': mpi_dep.found() and get_option('mpi').allowed()}
summary(has + {'private OpenBLAS': private_blas}, section: 'Optional parts', bool_yn: true)
