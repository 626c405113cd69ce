# A source that includes vector.h is compiled once for each entry, with these flags.
simd_variants = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  simd_variants += {'avx2': ['-DFQ_AVX2', '-mavx2', '-mfma'],
                    'avx512': ['-DFQ_AVX512', '-mavx512f', '-mfma']}
endif

simd_dense_source = files('dense.c')
simd_elementary_source = files('elementary.c')
foreach name, flags : simd_variants
  core_objects += static_library('dense_' + name, simd_dense_source, simd_elementary_source,
    c_args: flags, pic: true,
    include_directories: [public_include, private_include], gnu_symbol_visibility: 'hidden',
    build_by_default: false).extract_all_objects(recursive: false)
endforeach
core_sources += files('simd.c')
