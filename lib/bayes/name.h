/* The rules for a parameter's name. */
#ifndef FQ_BAYES_NAME_H
#define FQ_BAYES_NAME_H

#include "base/error.h"

enum { FQ_NAME_BYTES = 200 };

/* Fails unless the name is UTF-8 text that a summary and a file can hold. */
fdnnuq_status fq_check_name(const char *name);

/* Copies the start of any name for a message, with ? for each byte that is not such text. */
void fq_show_name(const char *name, char shown[FQ_NAME_BYTES + 1]);

#endif
