/* What the door needs of a model that has no callback. */
#ifndef FQ_WORKERS_ASK_TELL_H
#define FQ_WORKERS_ASK_TELL_H

#include "workers/ahead.h"
#include "workers/journal.h"

bool fq_is_ask_tell(const fdnnuq_model *model);

/* Where a run that is paused on this model is remembered. */
typedef struct fq_pause_slot {
  void *run;
  size_t entries; /* how often the journal has been lent, which shows if another run came between */
} fq_pause_slot;

fq_pause_slot *fq_ask_tell_slot(fdnnuq_model *model);

/* Lends the model's journal, locked, to one run. `path`, which may be NULL, is the run's option.
 * *on_disk is false if the journal is only in memory. */
fdnnuq_status fq_ask_tell_enter(fdnnuq_model *model, const char *path, fq_journal **journal,
                                bool *on_disk);
void fq_ask_tell_leave(fdnnuq_model *model);

/* Makes a list of tasks, with any guesses last, the batch that fdnnuq_ask gives. Returns
 * FDNNUQ_PENDING if that succeeds. */
fdnnuq_status fq_ask_tell_pose(fdnnuq_model *model, const fq_task *tasks);

#endif
