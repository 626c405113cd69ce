/* One call of fdnnuq_infer: its state, and the stages that it goes through. */
#ifndef FQ_INFER_RUN_H
#define FQ_INFER_RUN_H

#include "infer/emulator.h"
#include "infer/output.h"
#include "infer/posterior.h"
#include "mcmc/warmup.h"

enum { FQ_METHOD_EXACT, FQ_METHOD_SURROGATE, FQ_METHOD_FULL };
enum { FQ_KERNEL_AUTO };
enum { FQ_REFERENCE_LAPLACE, FQ_REFERENCE_PRIOR };

typedef struct fq_settings {
  int method, kernel, reference;
  size_t seed, chains, target_ess, draws, warmup, thin, batch, starts, replicas;
  double step, tolerance;
  bool refine, antithetic, evidence, surrogate_noise, allow_misfit, allow_failures;
  const char *output;
} fq_settings;

/* How chains move. The user's recipe makes the draws; refinement and the audit keep to their own.
 */
typedef struct fq_recipe {
  const fdnnuq_kernel *kernel;
  bool named;    /* the user chose the kernel, so it is used alone and never swapped for another */
  double step;   /* 0 to tune it */
  bool on_prior; /* the reference is the prior */
} fq_recipe;

/* Where solves go. */
typedef enum {
  FQ_STAGE_SEARCH,
  FQ_STAGE_REFINE,
  FQ_STAGE_AUDIT,
  FQ_STAGE_WARMUP,
  FQ_STAGE_SAMPLE,
  FQ_STAGE_DISCARDED, /* sampling that the guard threw away */
  FQ_STAGE_EVIDENCE,
  FQ_STAGE_FAILURES, /* probes of what failed solves cut off */
  FQ_STAGES
} fq_stage;

/* The draws so far, as fq_sample describes them. Start from zero, and free the arena. */
typedef struct fq_record {
  fq_arena arena;
  size_t length, capacity, warmup, thin, output_stride, output_capacity, n_predicted;
  double *x, *misfit, *acceptance, *predicted, *outputs, *spare;
  size_t proposals, interrupted;
} fq_record;

typedef struct fq_run {
  fq_arena arena;
  const fdnnuq_problem *problem;
  const char *options;
  fq_settings settings;
  fq_door_settings door_settings;
  fq_network_shape shape;
  fq_progress progress;
  fq_pool *pool;
  fq_truth truth;
  fq_output *output;

  fq_modes modes;
  fq_mixture reference;
  fdnnuq_model *base; /* the user's surrogate or coarse model, or NULL */
  size_t base_runs;
  fq_emulator *emulator;
  fq_emulator *predictor; /* or NULL; trained on the audit's solves too, it gives the outputs */
  bool uncorrected;       /* the emulator's own posterior is to be the answer */
  double rejection;       /* the share of its draws that the truth is expected to reject */
  size_t rounds, explorations, attempts;
  fq_recipe given, own;

  fq_record record;
  size_t n_audit;
  double *audit_x, *audit_excess;
  double audit_log_ratio, audit_error; /* log(true / surrogate evidence) */

  fq_stage stage;
  size_t stage_began, spent[FQ_STAGES];
  size_t n_stats, n_notes;
  struct {
    const char *key;
    double value;
  } stats[16];
  struct {
    uint32_t flag;
    char text[FQ_MESSAGE_BYTES / 4];
  } notes[16];
} fq_run;

/* Chains on an emulator, tuned, with a trace of its posterior. Start from zero, with
 * FQ_EXPLORATION. */
typedef struct fq_exploration {
  fq_arena arena;
  fq_emulation *emulation;
  fq_chains *chains;
  fq_mixture *tiles; /* or NULL */
  fq_trace trace;
} fq_exploration;

void fq_exploration_free(fq_exploration *exploration);
#define FQ_EXPLORATION __attribute__((cleanup(fq_exploration_free))) fq_exploration

/* infer.c. Start from {.problem}, and close whatever the status. */
fdnnuq_status fq_run_open(fq_run *run, const char *options);
void fq_run_close(fq_run *run);
/* Whether the model is a surrogate, with no solver behind it. */
bool fq_run_has_only_runs(const fq_run *run);

/* settings.c */
fdnnuq_status fq_run_configure(fq_run *run, const char *options);
/* Whether the whole run is to take only a few hundred solves. */
bool fq_run_is_thrifty(const fq_run *run);
uint64_t fq_run_fingerprint(const fq_run *run);
double fq_run_bulk_ess(const fq_run *run);
double fq_run_tail_ess(const fq_run *run);

/* report.c */
fdnnuq_status fq_run_enter(fq_run *run, fq_stage stage);
void fq_run_stat(fq_run *run, const char *key, double value);
void fq_run_note(fq_run *run, uint32_t flag, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
fdnnuq_status fq_run_posterior(fq_run *run, fdnnuq_posterior **out);
/* Rewrites the file named by the option output, if it is time to. */
fdnnuq_status fq_run_snapshot(fq_run *run);

/* locate.c: finds the modes, on the coarse model if there is one, and sets the reference. */
fdnnuq_status fq_run_locate(fq_run *run);
/* The mode in which a chain starts. The heavy ones take turns. */
const fq_mode *fq_run_home(const fq_run *run, size_t chain);

/* explore.c */
fdnnuq_status fq_run_chains(fq_run *run, const fq_recipe *recipe, fq_arena *arena, fq_target target,
                            size_t chains, size_t rungs, const char *purpose, fq_chains **out);
/* Whether jumps from the reference join the kernel's moves. */
bool fq_run_jumps(const fq_run *run, const fq_recipe *recipe);
/* The kernel for a target with no gradient. */
const fdnnuq_kernel *fq_plain_kernel(const fq_run *run);
/* Samples the emulator's posterior with its likelihood raised to `power`, until the trace is worth
 * `ess` draws or has cost too much. At power 1 this refits the run's reference. */
fdnnuq_status fq_explore(fq_run *run, fq_recipe *recipe, double power, double ess,
                         fq_exploration *out);
/* The power that widens the posterior about as far as a few dozen solves can be reweighted. */
double fq_widening(const fq_run *run);

/* refine.c */
typedef enum {
  FQ_TRAIN_SUCCESSOR,  /* starts from the current emulator */
  FQ_TRAIN_RIVAL,      /* starts afresh */
  FQ_TRAIN_FORECASTER, /* for the unfitted outputs alone */
} fq_purpose;

/* Trains an emulator on the solves so far. */
fdnnuq_status fq_run_train(fq_run *run, fq_purpose purpose, fq_emulator **out);
fdnnuq_status fq_run_retrain(fq_run *run);
/* Makes the emulator if there is none. Then solves and retrains until the expected rejection rate
 * is under `goal`, or another round would not pay, or only `reserve` solves remain. */
fdnnuq_status fq_refine(fq_run *run, double goal, size_t reserve);
/* The solves that corrected sampling takes at this rejection rate. */
double fq_sampling_cost(const fq_run *run, double rejection);

/* subchains.c: proposals that are the ends of chains on the emulator. */
typedef struct fq_subchains fq_subchains;
fdnnuq_status fq_subchains_create(fq_run *run, fq_arena *arena, const fq_exploration *tuned,
                                  fq_subchains **out);
fdnnuq_status fq_subchains_propose(void *context, const fq_chains *chains, double *to,
                                   double *log_ratio);
/* About the correlation of a proposal with the state that it starts from: 0 or less. */
double fq_subchains_correlation(const fq_run *run);

/* sampler.c */
typedef struct fq_sampler {
  fq_run *run;
  fq_chains *chains;
  fq_emulation *emulation; /* or NULL; guesses, and gives the outputs if the chains have none */
  fq_emulation *forecast;  /* gives the unfitted outputs instead, if set */
  struct fq_lookahead *lookahead; /* or NULL; finds work for spare workers */
  /* May be NULL. Runs after each step, and with `last` before sampling ends; it may call a halt. */
  fdnnuq_status (*watch)(void *context, bool last, bool *halt);
  void *context;
  bool antithetic; /* a draw may be worth more than an independent one */
} fq_sampler;

/* One step, with progress and solving ahead. It suits fq_warmup.step. */
fdnnuq_status fq_sampler_step(void *sampler, fq_chains *chains);
/* Replaces the run's record by draws, `thin` steps apart or more, until the run's goal is met. */
fdnnuq_status fq_sample_until_done(fq_sampler *sampler, size_t thin, bool *halted);

/* lookahead.c */
fdnnuq_status fq_lookahead_create(fq_arena *arena, fq_sampler *sampler);
fdnnuq_status fq_look_ahead(fq_sampler *sampler);

/* The methods. */
fdnnuq_status fq_run_full(fq_run *run);
fdnnuq_status fq_run_exact(fq_run *run);
fdnnuq_status fq_run_surrogate(fq_run *run);
fdnnuq_status fq_run_stored(fq_run *run);
/* Records draws from the emulator's own posterior. */
fdnnuq_status fq_sample_emulator(fq_run *run);

/* judge.c: hands the run's figures to the checks of the fit and of failed solves. */
fdnnuq_status fq_run_report_fit(const fq_run *run, fdnnuq_posterior *posterior);
/* The last stage. It leaves the run's emulator and reference unfit for sampling. */
fdnnuq_status fq_run_weigh_failures(fq_run *run);

/* evidence.c */
fdnnuq_status fq_run_evidence(fq_run *run);

#endif
