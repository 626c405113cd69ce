cc = meson.get_compiler('c')
present += 'a C compiler'
present += find_program('pkg-config', 'pkgconf', required: false).found() ? ['pkg-config'] : []
m_dep = cc.find_library('m')
dl_dep = cc.find_library('dl', required: false)
core_deps = [m_dep, dependency('threads'), dl_dep]

# Static OpenBLAS is hidden in the library, and cannot disturb the host. A shared one is second best.
openblas = dependency('openblas', method: 'pkg-config', required: false)
blas_folders = openblas.found() ? [openblas.get_variable('libdir')] : []
blas_headers = openblas.partial_dependency(compile_args: true)
foreach static : {'auto': [true, false], 'static': [true], 'shared': [false]}[get_option('blas')]
  found = [cc.find_library('openblas', dirs: blas_folders, static: static, required: false)]
  if not (openblas.found() and found[0].found())
    continue
  elif static # which leaves the Fortran and OpenMP run times to its user
    foreach name : ['gfortran', 'gomp']
      found += cc.find_library(name, required: false)
    endforeach
  endif
  lapacke = cc.find_library('lapacke', static: static, required: false)
  if cc.links('#include <cblas.h>\n#include <lapacke.h>\n' +
              'int main(void) { return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 0, 0, 0, 0); }',
              name: static ? 'static OpenBLAS and LAPACKE' : 'shared OpenBLAS and LAPACKE',
              dependencies: [lapacke, found, blas_headers, core_deps])
    core_deps = [lapacke, found, blas_headers] + core_deps
    present += 'OpenBLAS with LAPACKE'
    private_blas = static
    break
  endif
endforeach

# On Debian the plain name of HDF5 may stand for an MPI build. Elsewhere, pkg-config may not know it.
hdf5_dep = dependency('hdf5-serial', 'hdf5', method: 'pkg-config', required: false)
if not hdf5_dep.found()
  hdf5_dep = cc.find_library('hdf5', has_headers: 'hdf5.h', required: false)
endif
foreach name, found : {'HDF5': hdf5_dep, 'zlib': dependency('zlib', method: 'pkg-config', required: false)}
  core_deps += found
  present += found.found() ? [name] : []
endforeach
