/* Succeeds if all the posterior files that it is given hold the same draws, bit for bit. */
#include <fdnnuq.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  const double *first = NULL, *draws;
  size_t count = 0, chains, length, dim;
  for (int i = 1; i < argc; i++) {
    fdnnuq_posterior *posterior;
    if (fdnnuq_posterior_read(&posterior, argv[i]) ||
        fdnnuq_posterior_draws(posterior, &draws, &chains, &length, &dim))
      return puts(fdnnuq_last_error()), 1;
    if (!first)
      first = draws, count = chains * length * dim;
    if (count != chains * length * dim || memcmp(first, draws, count * sizeof *draws) != 0)
      return printf("%s differs from %s\n", argv[i], argv[1]), 1;
  }
  printf("%d files hold the same %zu numbers\n", argc - 1, count);
  return argc < 3;
}
