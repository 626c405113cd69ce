/* What every analysis here has for the length of a call: its options, its door and its progress. */
#ifndef FQ_ANALYSIS_DYNAMICS_SESSION_H
#define FQ_ANALYSIS_DYNAMICS_SESSION_H

#include "base/floats.h"
#include "base/text.h"
#include "workers/door.h"

typedef struct fq_session {
  fq_arena arena;
  fq_door_settings settings;
  fq_progress progress;
  fq_door *door;
  uint64_t fingerprint; /* a hash of whatever decides the solves, set before opening */
} fq_session;

void fq_session_close(fq_session *self);
#define FQ_SESSION(name)                                                                           \
  FQ_QUIET_FLOATS();                                                                               \
  fq_session name __attribute__((cleanup(fq_session_close))) = {0}

/* Parses the door's options and up to two more groups. */
fdnnuq_status fq_session_configure(fq_session *self, const char *options, size_t count,
                                   const fq_option_group *groups);

/* `stage` is in static storage. */
fdnnuq_status fq_session_open(fq_session *self, fdnnuq_model *model, const char *stage,
                              fdnnuq_progress_fn report, void *user);

/* Looks a figure up by its key, or fails with the list of keys. */
typedef struct fq_figure {
  const char *key;
  double value;
} fq_figure;
fdnnuq_status fq_find_figure(size_t count, const fq_figure *figures, const char *key,
                             double *value);

/* A getter's result, which the caller may not want. */
#define FQ_GIVE(pointer, value) ((void)((pointer) && (*(pointer) = (value))))

#endif
