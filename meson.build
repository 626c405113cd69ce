project('fdnnuq', version: '0.1.0', meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=debugoptimized', 'optimization=3',
                    'warning_level=2', 'pkgconfig.relocatable=true'])

fs = import('fs')
subdir('lib/dependencies')

# Without contraction, only an explicit fused multiply-add fuses, so bits do not depend on inlining.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-Wshadow', '-Wvla',
  '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  cc.get_supported_arguments('-Wno-unterminated-string-initialization'), language: 'c')

public_include = include_directories('include')

subdir('lib')
meson.override_dependency('fdnnuq', fdnnuq_dep)
if get_option('wheel')
  subdir_done()
endif
subdir('pkgconfig')
if meson.is_subproject() or get_option('tests').disabled()
  subdir_done()
endif

# Tests, examples and benchmarks all run in this environment. project_python is the Python that
# the run scripts set up, with this build's package on its path.
project_python = find_program('.ci/python')
project_env = {'FDNNUQ_SOURCE': meson.project_source_root(),
               'FDNNUQ_BUILD': meson.project_build_root(),
               'FDNNUQ_PYTHON': project_python.full_path()}
add_test_setup('project', env: project_env, is_default: true)
source_root_arg = '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())

# They may run as root, and on fewer processors than ranks.
mpirun = find_program('mpirun', required: false)
mpirun_env = {'OMPI_ALLOW_RUN_AS_ROOT': '1', 'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
              'OMPI_MCA_rmaps_base_oversubscribe': '1', 'OMPI_MCA_btl': 'self,vader',
              'OMPI_MCA_pml': 'ob1', 'OMPI_MCA_plm': 'isolated',
              'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
              'OMPI_MCA_mpi_yield_when_idle': '1', 'ASAN_OPTIONS': 'detect_leaks=0'}

# An entry's key 'needs' names one of `has`. Without that part it is a test that skips, saying so.
has += {'': true, 'C++': add_languages('cpp', required: false, native: false),
        'mpirun': has['MPI'] and mpirun.found()}
skip = find_program('.ci/skip')

subdir('tests/zoo') # problems with known answers, for the tests and the benchmarks
subdir('examples')
if dependency('cmocka', required: get_option('tests')).found()
  subdir('tests')
endif
subdir('bench')
