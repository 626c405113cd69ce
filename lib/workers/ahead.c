#include "workers/ahead.h"

#include "numerics/linalg.h"
#include "workers/journal.h"

/* A guess is kept until this many more rounds of guesses have been made. */
enum { ROUNDS_KEPT = 8 };

fdnnuq_status fq_ahead_create(fq_ahead *ahead, size_t n_in, size_t n_out, size_t workers) {
  *ahead = (fq_ahead){.n_in = n_in, .n_out = n_out, .most_hinted = 2 * workers};
  ahead->guesses = FQ_NEW(&ahead->arena, fq_guess, ROUNDS_KEPT * workers);
  ahead->buckets = FQ_NEW(&ahead->arena, fq_guess *, ROUNDS_KEPT * workers);
  ahead->hinted = FQ_NEW(&ahead->arena, fq_guess *, ahead->most_hinted);
  FQ_TRY(fq_arena_status(&ahead->arena));
  ahead->capacity = ROUNDS_KEPT * workers;
  return FDNNUQ_OK;
}

fq_guess *fq_ahead_find(const fq_ahead *ahead, const double *x) {
  uint32_t key = fq_point_key(ahead->n_in, x, 0, NULL);
  for (fq_guess *guess = ahead->buckets[key % ahead->capacity]; guess; guess = guess->same_bucket) {
    if (guess->key == key && guess->state != FQ_GUESS_FREE && !guess->claim &&
        memcmp(guess->x, x, ahead->n_in * sizeof *x) == 0)
      return guess;
  }
  return NULL;
}

static void change_key(fq_ahead *ahead, fq_guess *guess, uint32_t key) {
  fq_guess **link = &ahead->buckets[guess->key % ahead->capacity];
  while (*link && *link != guess)
    link = &(*link)->same_bucket;
  if (*link)
    *link = guess->same_bucket;
  link = &ahead->buckets[key % ahead->capacity];
  guess->key = key;
  guess->same_bucket = *link;
  *link = guess;
}

fdnnuq_status fq_ahead_hint(fq_ahead *ahead, const double *x) {
  if (ahead->hinted_count == ahead->most_hinted || fq_ahead_find(ahead, x))
    return FDNNUQ_OK;
  fq_guess *guess;
  do
    guess = &ahead->guesses[ahead->next++ % ahead->capacity];
  while (guess->state == FQ_GUESS_HINTED || guess->state == FQ_GUESS_RUNNING);
  if (!guess->x) {
    guess->x = fq_vector(&ahead->arena, ahead->n_in);
    guess->y = fq_vector(&ahead->arena, ahead->n_out);
    guess->message = FQ_NEW(&ahead->arena, char, FQ_MESSAGE_BYTES);
  }
  FQ_TRY(fq_arena_status(&ahead->arena));
  fq_copy(ahead->n_in, x, guess->x);
  guess->task = (fq_task){.x = guess->x, .guess = guess};
  change_key(ahead, guess, fq_point_key(ahead->n_in, x, 0, NULL));
  guess->state = FQ_GUESS_HINTED;
  ahead->hinted[ahead->hinted_count++] = guess;
  return FDNNUQ_OK;
}

void fq_ahead_drop_hints(fq_ahead *ahead) {
  for (size_t i = 0; i < ahead->hinted_count; i++)
    if (ahead->hinted[i]->state == FQ_GUESS_HINTED)
      ahead->hinted[i]->state = FQ_GUESS_FREE;
  ahead->hinted_count = 0;
}
