/* The posterior's file, for a caller that chooses where it goes. */
#ifndef FQ_INFER_POSTERIOR_FILE_H
#define FQ_INFER_POSTERIOR_FILE_H

#include "io/file.h"
#include <fdnnuq/posterior.h>

/* The bytes that fdnnuq_posterior_write would put at `path`. Free them whatever the status. */
fdnnuq_status fq_posterior_encode(const fdnnuq_posterior *p, const char *path, fq_image *out);

/* Reads only the verdict's flags. Fails as fdnnuq_posterior_read does. */
fdnnuq_status fq_posterior_read_flags(const char *path, uint32_t *flags);

#endif
