#include "analysis/dynamics/session.h"

#include <string.h>

void fq_session_close(fq_session *self) {
  fq_door_close(self->door);
  fq_arena_free(&self->arena);
}

fdnnuq_status fq_session_configure(fq_session *self, const char *options, size_t count,
                                   const fq_option_group *groups) {
  fq_option_group all[3] = {{&fq_door_options, &self->settings}};
  memcpy(all + 1, groups, count * sizeof *groups);
  return fq_options_parse_groups(options, 1 + count, all, &self->arena);
}

fdnnuq_status fq_session_open(fq_session *self, fdnnuq_model *model, const char *stage,
                              fdnnuq_progress_fn report, void *user) {
  self->progress = (fq_progress){.report = report, .user = user};
  FQ_TRY(fq_door_open(&self->door, model, &self->settings,
                      fq_hash(self->fingerprint, stage, strlen(stage)), &self->progress));
  return fq_progress_stage(&self->progress, stage);
}

fdnnuq_status fq_find_figure(size_t count, const fq_figure *figures, const char *key,
                             double *value) {
  FQ_REQUIRE_POINTER(key);
  FQ_REQUIRE_POINTER(value);
  for (size_t i = 0; i < count; i++)
    if (strcmp(key, figures[i].key) == 0) {
      *value = figures[i].value;
      return FDNNUQ_OK;
    }
  fq_explain("there is no stat '%s'; there are %s", key, figures[0].key);
  for (size_t i = 1; i < count; i++)
    fq_explain("%s, %s", fdnnuq_last_error(), figures[i].key);
  return FDNNUQ_ERROR_ARGUMENT;
}
