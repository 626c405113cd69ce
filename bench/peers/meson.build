foreach problem : ['diffusion_reaction', 'fin', 'sharp_fin']
  bench_cases += {'name': 'cold_start_' + problem, 'script': files('cold_start.py'),
    'args': [problem]}
endforeach
