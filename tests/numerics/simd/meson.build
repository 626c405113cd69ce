# AVX-512's source, at its width, in instructions that any processor has.
eight_lane_args = ['-DFQ_EIGHT_LANES', '-Wno-psabi']
test_programs += {'name': 'dense_kernels', 'sources': [files('test_dense.c'), simd_dense_source],
                  'c_args': eight_lane_args, 'internal': true}
test_programs += {'name': 'elementary', 'c_args': eight_lane_args, 'internal': true,
                  'sources': [files('test_elementary.c'), simd_elementary_source]}
