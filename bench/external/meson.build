doubler = executable('doubler', 'doubler.c', build_by_default: false)
bench_cases += {'name': 'executable', 'sources': files('executable.c'), 'depends': [doubler],
                'args': [doubler.full_path()]}
