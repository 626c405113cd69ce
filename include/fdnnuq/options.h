/* The option keys that each call takes, for bindings and generated documentation. */
#ifndef FDNNUQ_OPTIONS_H
#define FDNNUQ_OPTIONS_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Options are one string of key=value pairs, separated by white space; NULL means the defaults.
 * A value with spaces goes in single quotes, inside which \' and \\ stand for ' and \. A key may
 * appear once. The string may have 65,536 bytes. Numbers use a decimal point in every locale. */

/* The number of options, over all calls. */
FDNNUQ_API size_t fdnnuq_option_count(void);

/* Lends one field of option `index`, in static storage. The fields are "calls" (those that take
 * it, separated by spaces), "key", "type" (integer, real, flag, choice or text), "default" (empty
 * if it has none), "range" (as text; a choice's values are separated by |) and "help". */
FDNNUQ_API fdnnuq_status fdnnuq_option_describe(size_t index, const char *field,
                                                const char **value);

#ifdef __cplusplus
}
#endif
#endif
