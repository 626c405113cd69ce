project('fdnnuq', 'c', version: '0.1.0', meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=debugoptimized', 'optimization=3',
                    'warning_level=2'])

cc = meson.get_compiler('c')
fs = import('fs')

# Without contraction, only an explicit fused multiply-add fuses, so bits do not depend on inlining.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-Wshadow', '-Wvla',
  '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wno-unused-parameter',
  '-Wno-missing-field-initializers', language: 'c')

public_include = include_directories('include')
m_dep = cc.find_library('m')

subdir('lib')
foreach part : ['pkgconfig', 'tests', 'examples', 'bench']
  if fs.exists(part / 'meson.build')
    subdir(part)
  endif
endforeach
