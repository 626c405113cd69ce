private_include = include_directories('.')

# OpenBLAS and LAPACKE are linked statically and hidden, and pinned to one thread, so that the
# host's own copy and its thread count are never touched.
blas_deps = [cc.find_library('lapacke', static: true), cc.find_library('openblas', static: true),
             dependency('openblas').partial_dependency(compile_args: true),
             cc.find_library('gfortran')]
blas_link_args = ['-Wl,--wrap=openblas_num_threads_env', '-Wl,--wrap=blas_memory_alloc',
                  '-Wl,--wrap=blas_memory_free']
cc.has_header('Random123/philox.h', required: true)

# Each folder adds to these.
core_sources = []
core_args = ['-DFQ_VERSION="@0@"'.format(meson.project_version())]
core_deps = blas_deps + [m_dep, dependency('threads'), dependency('dl')]
core_objects = []

foreach folder : ['base', 'numerics', 'numerics/special', 'numerics/simd', 'numerics/optimise',
                  'numerics/fft', 'numerics/caputo', 'io', 'model', 'model/pde', 'model/ode',
                  'model/external', 'bayes', 'workers', 'surrogate', 'mcmc', 'mcmc/diagnostics',
                  'mcmc/stochastic', 'infer', 'infer/posterior', 'analysis/dynamics',
                  'analysis/pinn', 'analysis/discovery', 'analysis/bayesian_network']
  subdir(folder)
endforeach

core = static_library('fdnnuq_core', core_sources, c_args: core_args, objects: core_objects,
  include_directories: [public_include, private_include], dependencies: core_deps,
  gnu_symbol_visibility: 'hidden', pic: true)

version_script = meson.current_source_dir() / 'fdnnuq.map'
libfdnnuq = shared_library('fdnnuq', objects: core.extract_all_objects(recursive: true),
  dependencies: core_deps, version: '1.0.0', soversion: '1', install: true,
  link_depends: version_script,
  link_args: blas_link_args + ['-Wl,--version-script=' + version_script, '-Wl,--exclude-libs,ALL',
                               '-Wl,-Bsymbolic-functions'])

fdnnuq_dep = declare_dependency(link_with: libfdnnuq, include_directories: public_include)

# For tests and benchmarks that reach below the public API.
fdnnuq_internal_dep = declare_dependency(link_whole: core, dependencies: core_deps,
  link_args: blas_link_args, include_directories: [public_include, private_include])

# These link against the library.
foreach folder : ['model/pde/petsc', 'workers/mpi', 'bindings']
  subdir(folder)
endforeach
