network_passes_source = files('abreast.c', 'passes.c')
foreach name, flags : simd_variants
  core_objects += static_library('passes_' + name, network_passes_source, c_args: flags, pic: true,
    include_directories: [public_include, private_include], gnu_symbol_visibility: 'hidden',
    build_by_default: false).extract_all_objects(recursive: false)
endforeach
core_sources += files('builder.c', 'descend.c', 'files.c', 'layers.c', 'learn.c', 'network.c',
  'network_handle.c', 'pod.c', 'pod_handle.c', 'projection.c', 'ridge.c', 'rows.c', 'snapshots.c',
  'span.c', 'surrogate.c', 'train.c')
