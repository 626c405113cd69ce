toy_solver = shared_module('toy_solver', 'toy.c', build_by_default: false)
bench_cases += [
  {'name': 'growth', 'script': files('growth.py'), 'depends': [toy_solver],
   'args': [toy_solver.full_path()]},
  {'name': 'subchain_threads', 'script': files('subchains.py'), 'depends': [toy_solver],
   'args': [toy_solver.full_path()]},
]
