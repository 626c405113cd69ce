example_include = include_directories('.')
example_support_dep = declare_dependency(include_directories: example_include,
  link_with: static_library('example_support', 'support.c', include_directories: public_include,
    build_by_default: false))
expect_dep = declare_dependency(include_directories: example_include, sources: files('expect.c'))

# For the programs that read CSV files.
libcsv_dep = cc.find_library('csv', has_headers: 'csv.h', required: get_option('csv'))
has += {'libcsv': libcsv_dep.found()}
example_table_dep = []
if has['libcsv']
  example_table_dep = declare_dependency(dependencies: example_support_dep,
    link_with: static_library('example_table', 'columns.c', 'nyc_data.c', 'table.c',
      include_directories: public_include, dependencies: [libcsv_dep, example_support_dep],
      build_by_default: false))
endif
