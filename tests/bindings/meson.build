if has_cpp
  test_programs += {'name': 'cpp', 'sources': files('test_cpp.cpp'), 'suite': 'threads'}
endif
if is_variable('fdnnuq_fortran_dep')
  test_programs += {'name': 'fortran', 'sources': files('test_fortran.f90'),
                    'dependencies': fdnnuq_fortran_dep}
endif

# Every test_*.py in that folder is found by pytest.
test('python', project_python, depends: python_package, suite: 'python', timeout: 900,
  args: ['-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir() / 'python'])
