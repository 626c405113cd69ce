project('host', 'c')
fdnnuq = dependency('fdnnuq', fallback: 'fdnnuq')
executable('growth', 'growth.c', dependencies: fdnnuq)
executable('without_petsc', 'without_petsc.c', dependencies: fdnnuq)
