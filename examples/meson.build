# Each folder adds entries such as
#   examples += {'name': 'x', 'about': 'One line', 'sources': files('x.c'), 'smoke': ['draws=50']}
# with 'script': 'folder/x.py' or an executable 'folder/x.sh' in place of 'sources' if need be.
# Optional keys: 'dependencies', 'c_args', 'depends' (other targets that it runs or loads), 'needs'
# and 'smoke' (arguments for a run of a few seconds, which must exit with 0, in suite 'examples').
# Entries of example_tests check the examples' own code, and may have a 'suite'.
examples = []
example_tests = []
foreach folder : ['support', 'inference', 'legacy', 'executable', 'tutorial', 'dynamics', 'pinn',
                  'discovery', 'sgmcmc', 'plots']
  subdir(folder)
endforeach

index = []
foreach entry : examples
  if not has[entry.get('needs', '')]
    index += '\t'.join([entry['name'], '', 'Needs ' + entry['needs']])
    test('example_' + entry['name'], skip, args: entry['needs'], suite: 'examples')
    continue
  endif
  needs = [libfdnnuq, entry.get('depends', [])]
  args = []
  if 'sources' in entry
    program = executable('example_' + entry['name'], entry['sources'],
      c_args: [source_root_arg, entry.get('c_args', [])], build_by_default: false,
      dependencies: [fdnnuq_dep, m_dep, entry.get('dependencies', [])])
    needs += program
    path = program.full_path()
  else
    path = meson.project_source_root() / 'examples' / entry['script']
    if path.endswith('.py')
      program = project_python
      args += path
      needs += python_package
    else
      program = find_program(path)
    endif
  endif
  alias_target('example-' + entry['name'], needs, loaded_modules)
  index += '\t'.join([entry['name'], path, entry.get('about', '')])
  test('example_' + entry['name'], program, args: args + entry.get('smoke', []),
    depends: [needs, loaded_modules], suite: 'examples', timeout: 900,
    workdir: meson.current_build_dir())
endforeach
configure_file(input: 'index.in', output: 'index.tsv', configuration: {'lines': '\n'.join(index)})

foreach entry : example_tests
  program = skip
  if has[entry.get('needs', '')]
    program = executable('test_' + entry['name'], entry['sources'], c_args: source_root_arg,
      dependencies: [fdnnuq_dep, m_dep, expect_dep, entry.get('dependencies', [])],
      build_by_default: false)
  endif
  test(entry['name'], program, args: entry.get('needs', []), depends: loaded_modules,
    suite: entry.get('suite', []), timeout: 900, workdir: meson.current_build_dir())
endforeach
