foreach name : ['posterior', 'posterior_file']
  test_programs += {'name': name, 'sources': files('test_@0@.c'.format(name), 'sample.c'),
    'internal': true}
endforeach
