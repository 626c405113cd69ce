#include "support.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void fail(const char *format, ...) {
  fflush(stdout);
  va_list arguments;
  va_start(arguments, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  _Exit(1);
}

bool check(fdnnuq_status status) {
  if (status == FDNNUQ_UNRELIABLE)
    printf("warning: %s\n", fdnnuq_last_error());
  else if (status != FDNNUQ_OK)
    fail("%s", fdnnuq_last_error());
  return status == FDNNUQ_OK;
}

static void *require_memory(void *block) {
  if (!block)
    fail("out of memory");
  return block;
}

void *allocate(size_t count, size_t bytes) {
  return require_memory(calloc(count ? count : 1, bytes));
}

void *reallocate(void *block, size_t count, size_t bytes) {
  return require_memory(reallocarray(block, count ? count : 1, bytes));
}

double *normal_numbers(uint64_t seed, size_t count) {
  double *values = allocate(count, sizeof *values);
  fdnnuq_prior *prior;
  check(fdnnuq_prior_create(&prior));
  check(fdnnuq_prior_add(prior, "z", "normal", 0, 1, NULL));
  check(fdnnuq_prior_draw(prior, seed, count, values));
  fdnnuq_release(prior);
  return values;
}

int next_option(int argc, char **argv, const struct option *options, const char *usage) {
  int letter = getopt_long(argc, argv, "+h", options, NULL);
  if (letter == 'h' || letter == '?') {
    fputs(usage, letter == 'h' ? stdout : stderr);
    exit(letter == 'h' ? 0 : 2);
  }
  if (letter == -1 && optind < argc)
    fail("'%s' is not an option, or an option's value: see --help", argv[optind]);
  return letter;
}

size_t whole_argument(const char *option, const char *text, size_t least, size_t most) {
  char *end;
  errno = 0;
  unsigned long long value = strtoull(text, &end, 10);
  if (end == text || *end || errno || strchr(text, '-') || value < least || value > most)
    fail("%s takes a whole number from %zu to %zu, not '%s'", option, least, most, text);
  return value;
}

FILE *open_output(const char *path, const char *input) {
  struct stat from;
  struct stat to;
  if (input && !stat(input, &from) && !stat(path, &to) && from.st_dev == to.st_dev &&
      from.st_ino == to.st_ino)
    fail("%s is the data file, and will not be overwritten", path);
  FILE *file = fopen(path, "w");
  if (!file)
    fail("cannot write %s: %s", path, strerror(errno));
  return file;
}

void close_output(FILE *file, const char *path) {
  bool failed = ferror(file);
  if (fclose(file) || failed)
    fail("cannot write %s: %s", path, strerror(errno));
}
