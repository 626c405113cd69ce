/* What the parts of the netCDF layer share. */
#ifndef FQ_IO_STATE_H
#define FQ_IO_STATE_H

#include "io/file.h"

struct fq_file {
  const char *path;
  int root, group, version;
  fdnnuq_status status;
  fq_arena *arena; /* NULL in a writer */
  size_t bytes;    /* of the file being read */
};

/* Records a netCDF error about `name`, and returns whether all is still well. */
bool fq_file_check(fq_file *file, int code, const char *name);

#endif
