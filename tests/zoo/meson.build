# zoo_dep does not link the library, so that it goes with fdnnuq_dep or fdnnuq_internal_dep. A
# program that uses diffusion-reaction also depends on loaded_modules.
zoo_deps = [dependency('threads'), m_dep]
zoo = static_library('zoo', 'aristoff_bangerth.c', 'check.c', 'diffusion.c', 'flow.c',
  'groundwater.c', 'linear.c', 'lotka_volterra.c', 'quadrature.c', 'rotated.c', 'small.c', 'zoo.c',
  c_args: source_root_arg, include_directories: public_include, dependencies: zoo_deps,
  build_by_default: false)
zoo_dep = declare_dependency(link_with: zoo, include_directories: include_directories('.'),
  dependencies: zoo_deps)

executable('zoo_long_run', 'long_run.c', dependencies: [zoo_dep, fdnnuq_dep],
  build_by_default: false)
