#include "model/pde/host_state.h"

#include "base/arena.h"
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  char *name;
  const char *value;
} variable;

/* The list ends with a NULL name. */
static variable *copy_environment(fq_arena *arena) {
  size_t count = 0, kept = 0;
  while (environ && environ[count])
    count++;
  variable *list = FQ_NEW(arena, variable, count + 1);
  for (size_t i = 0; list && i < count; i++) {
    char *name = fq_clone_text(arena, environ[i]);
    char *equals = name ? strchr(name, '=') : NULL;
    if (equals) {
      *equals = '\0';
      list[kept++] = (variable){name, equals + 1};
    }
  }
  return list;
}

static bool is_listed(const variable *list, const char *name) {
  while (list->name && strcmp(list->name, name) != 0)
    list++;
  return list->name != NULL;
}

static void restore_environment(fq_arena *arena, const variable *before) {
  for (const variable *now = copy_environment(arena); now && now->name; now++)
    if (!is_listed(before, now->name))
      unsetenv(now->name);
  for (; before->name; before++) {
    const char *value = getenv(before->name);
    if (!value || strcmp(value, before->value) != 0)
      setenv(before->name, before->value, 1);
  }
}

static void restore_handlers(const struct sigaction *before) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 &&
        (now.sa_handler != before[number].sa_handler || now.sa_flags != before[number].sa_flags))
      sigaction(number, &before[number], NULL);
  }
}

fdnnuq_status fq_keeping_host_state(fdnnuq_status (*action)(void)) {
  FQ_SCRATCH(scratch);
  const variable *environment = copy_environment(&scratch);
  const char *locale = fq_clone_text(&scratch, setlocale(LC_ALL, NULL));
  struct sigaction *handlers = FQ_NEW(&scratch, struct sigaction, NSIG);
  FQ_TRY(fq_arena_status(&scratch));
  for (int number = 1; number < NSIG; number++)
    sigaction(number, NULL, &handlers[number]);
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  fenv_t floating_point;
  feholdexcept(&floating_point);

  fdnnuq_status status = action();

  fesetenv(&floating_point);
  restore_handlers(handlers);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  if (strcmp(locale, setlocale(LC_ALL, NULL)) != 0)
    (void)setlocale(LC_ALL, locale);
  restore_environment(&scratch, environment);
  return status == FDNNUQ_OK ? fq_arena_status(&scratch) : status;
}
