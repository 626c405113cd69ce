install_with_package = {'install': get_option('wheel'), 'install_tag': 'python-runtime',
                        'install_dir': python.get_install_dir() / 'fdnnuq'}

python_layer = custom_target('python_layer', output: 'c.py', depfile: 'c.d',
  command: generate_layer, depend_files: generator_files, kwargs: install_with_package)

if get_option('wheel')
  install_subdir(meson.current_source_dir(), strip_directory: true, exclude_files: 'meson.build',
    exclude_directories: ['__pycache__', 'report/__pycache__'], install_tag: 'python-runtime',
    install_dir: install_with_package['install_dir'])
  # A wheel holds no links, and the library looks for its module beside itself.
  strip = find_program('strip')
  bundled = {'libfdnnuq.so.1': libfdnnuq}
  foreach module : loaded_modules
    bundled += {fs.name(module.full_path()): module}
  endforeach
  foreach name, target : bundled
    custom_target(name, input: target, output: name, kwargs: install_with_package,
      command: [strip, '--strip-debug', '-o', '@OUTPUT@', '@INPUT@'])
  endforeach
else
  # In the build tree, links to the sources and the library make the package importable.
  python_package = custom_target('python_package', output: 'linked', build_always_stale: true,
    depends: [python_layer, libfdnnuq, loaded_modules], capture: true,
    command: ['sh', '-c', 'cp -rsf "$1"/. "$3" && ln -sf "$2" "$3/libfdnnuq.so.1"', 'sh',
              meson.current_source_dir(), libfdnnuq.full_path(), meson.current_build_dir()])
  alias_target('python-package', python_package)
endif
