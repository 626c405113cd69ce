foreach name : ['calibrate', 'identify']
  test_programs += {'name': name, 'sources': files('test_' + name + '.c', 'curves.c')}
endforeach
test_programs += {'name': 'sobol', 'sources': files('test_sobol.c')}
test_programs += {'name': 'forecast', 'sources': files('test_forecast.c')}

# The two applications, and the readers of their files.
applications = meson.project_source_root() / 'examples'
application_sources = []
foreach name : ['support/columns', 'support/nyc_data', 'support/support', 'support/table',
                'dynamics/cascade', 'dynamics/cohort', 'dynamics/epidemic', 'dynamics/epidemic_fit',
                'dynamics/epidemic_forecast', 'dynamics/progression']
  application_sources += files(applications / name + '.c')
endforeach
application_include = include_directories('../../../examples/support', '../../../examples/dynamics')
application_dep = declare_dependency(include_directories: application_include,
  link_with: static_library('applications', application_sources, build_by_default: false,
    include_directories: [public_include, application_include],
    dependencies: cc.find_library('csv')))
test_programs += [
  {'name': 'epidemic', 'sources': files('test_epidemic.c'), 'dependencies': application_dep},
  {'name': 'table', 'sources': files('test_table.c'), 'dependencies': application_dep},
  {'name': 'cascade', 'sources': files('test_cascade.c'), 'dependencies': application_dep,
   'suite': 'slow'},
]
