private_include = include_directories('.')

# Each folder adds to these.
core_sources = []
core_args = ['-DFQ_VERSION="@0@"'.format(meson.project_version()), blas_args]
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
