# Each folder adds entries such as {'name': 'x', 'sources': files('x.c')} or
# {'name': 'y', 'script': files('y.py')}. Optional keys: 'args', 'depends', 'needs', and for C 'internal'
# (reach below the public API), 'dependencies' and 'c_args'. README.md says what a case does.
bench_dep = declare_dependency(include_directories: include_directories('harness'),
  link_with: static_library('bench_harness', 'harness/harness.c', build_by_default: false,
    include_directories: public_include),
  compile_args: source_root_arg, dependencies: m_dep)

foreach area : ['inference', 'peers', 'samplers', 'pde', 'bayes', 'surrogate', 'diagnostics',
                'workers', 'external', 'bindings', 'scaling', 'dynamics',
                'pinn', 'discovery', 'sgmcmc']
  bench_cases = []
  subdir(area)
  foreach entry : bench_cases
    if not has[entry.get('needs', '')]
      continue
    endif
    needs = [libfdnnuq, entry.get('depends', [])]
    if 'sources' in entry
      program = executable('bench_' + entry['name'], entry['sources'],
        c_args: entry.get('c_args', []), build_by_default: false,
        dependencies: [entry.get('internal', false) ? fdnnuq_internal_dep : fdnnuq_dep, bench_dep,
                       entry.get('dependencies', [])])
      needs += program
      args = []
    else
      program = project_python
      needs += python_package
      args = entry['script']
    endif
    alias_target('bench-' + entry['name'], needs, loaded_modules)
    benchmark(entry['name'], program, args: [args, entry.get('args', [])], suite: area,
      depends: [needs, loaded_modules], timeout: 0)
  endforeach
endforeach
