test_programs += [
  {'name': 'cpp', 'sources': files('test_cpp.cpp'), 'needs': 'C++', 'suite': 'threads'},
  {'name': 'fortran', 'sources': files('test_fortran.f90'), 'needs': 'Fortran',
   'dependencies': get_variable('fdnnuq_fortran_dep', [])},
]

# Every test_*.py in that folder is found by pytest.
test('python', project_python, depends: python_package, suite: 'python', timeout: 900,
  args: ['-m', 'pytest', '-q', '-rs', '-p', 'no:cacheprovider', meson.current_source_dir() / 'python'])
