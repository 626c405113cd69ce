/* What the example programs share. Whatever fails here says why and ends the program. */
#ifndef EXAMPLE_SUPPORT_H
#define EXAMPLE_SUPPORT_H

#include <fdnnuq.h>
#include <stdbool.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Prints the message as an error, and exits with 1. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Passes FDNNUQ_OK, and FDNNUQ_UNRELIABLE with a warning. Returns whether it was the first. */
bool check(fdnnuq_status status);

/* Zeroed memory, for free(). */
void *allocate(size_t count, size_t bytes);
void *reallocate(void *block, size_t count, size_t bytes);

/* Independent standard normal numbers, for free(). */
double *normal_numbers(uint64_t seed, size_t count);

/* getopt_long, which answers --help (the letter h) and refuses stray arguments. */
struct option;
int next_option(int argc, char **argv, const struct option *options, const char *usage);

/* The value of a command-line option that must be a whole number from `least` to `most`. */
size_t whole_argument(const char *option, const char *text, size_t least, size_t most);

/* Opens a file for writing, unless it is the file `input`, which may be NULL. */
FILE *open_output(const char *path, const char *input);
void close_output(FILE *file, const char *path);

#endif
