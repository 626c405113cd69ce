/* The rules for a parameter's name. */
#ifndef FQ_BAYES_NAME_H
#define FQ_BAYES_NAME_H

#include "base/error.h"

enum { FQ_NAME_BYTES = 200 };

/* Fails unless the name comes back unchanged from a netCDF file, and means nothing to ArviZ. */
fdnnuq_status fq_check_name(const char *name);

#endif
