libcsv_dep = cc.find_library('csv', has_headers: 'csv.h')
example_support_dep = declare_dependency(include_directories: include_directories('.'),
  link_with: static_library('example_support', 'columns.c', 'nyc_data.c', 'support.c', 'table.c',
    include_directories: public_include, dependencies: libcsv_dep, build_by_default: false))
