foreach name : ['calibrate', 'identify']
  test_programs += {'name': name, 'sources': files('test_' + name + '.c', 'curves.c')}
endforeach
test_programs += {'name': 'sobol', 'sources': files('test_sobol.c')}
test_programs += {'name': 'forecast', 'sources': files('test_forecast.c')}
