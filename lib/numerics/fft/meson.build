core_sources += files('fft.c')
