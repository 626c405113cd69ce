cmocka_dep = dependency('cmocka')
support = static_library('test_support', 'support/check.c', c_args: source_root_arg,
  include_directories: public_include, dependencies: cmocka_dep)
support_dep = declare_dependency(link_with: support, compile_args: source_root_arg,
  include_directories: include_directories('support'),
  dependencies: [cmocka_dep, m_dep, dependency('threads')])

# Each folder adds entries such as {'name': 'x', 'sources': files('test_x.c')}. Optional keys:
# 'internal' (reach below the public API), 'dependencies', 'depends', 'c_args', 'needs' and 'suite'.
# Suite 'slow' is left out under the sanitizers, and suite 'threads' runs under ThreadSanitizer.
test_programs = [{'name': 'zoo_references', 'sources': files('zoo/test_zoo.c'), 'suite': 'slow',
                  'dependencies': zoo_dep, 'depends': loaded_modules}]
numerical = [] # a suite too, for an emulated processor
foreach folder : ['base', 'numerics/special', 'numerics/simd', 'numerics/optimise',
                  'numerics/fft', 'numerics/caputo', 'io', 'model', 'model/pde', 'model/ode',
                  'model/external', 'bayes', 'workers', 'surrogate', 'mcmc', 'mcmc/diagnostics',
                  'mcmc/stochastic', 'infer', 'infer/posterior', 'analysis/dynamics',
                  'analysis/pinn', 'analysis/discovery', 'analysis/bayesian_network', 'bindings']
  first = test_programs.length()
  subdir(folder)
  if folder.split('/')[0] not in ['io', 'workers', 'bindings'] and folder != 'model/external'
    foreach i : range(first, test_programs.length())
      numerical += test_programs[i]['name']
    endforeach
  endif
endforeach

foreach entry : test_programs
  suites = [entry.get('suite', []), entry['name'] in numerical ? 'numerical' : []]
  if not has[entry.get('needs', '')]
    test(entry['name'], skip, args: entry['needs'], suite: suites)
    continue
  endif
  library_dep = entry.get('internal', false) ? fdnnuq_internal_dep : fdnnuq_dep
  test(entry['name'],
    executable('test_' + entry['name'], entry['sources'], c_args: entry.get('c_args', []),
      dependencies: [library_dep, support_dep, entry.get('dependencies', [])],
      build_by_default: false),
    depends: entry.get('depends', []), suite: suites, timeout: 900)
endforeach
