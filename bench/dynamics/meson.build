compiled_models = shared_module('compiled_models', 'compiled_models.c', dependencies: m_dep,
  c_args: '-Wno-missing-prototypes', build_by_default: false)
foreach name : ['calibration', 'sobol']
  bench_cases += {'name': name, 'script': files(name + '.py'), 'depends': [compiled_models],
                  'args': [compiled_models.full_path()]}
endforeach
bench_cases += {'name': 'fractional', 'sources': files('fractional.c')}
