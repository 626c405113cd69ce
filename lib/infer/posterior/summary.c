/* The summary for people. */
#include "infer/posterior/contents.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CELL_BYTES = 40, WIDEST_LABEL = 40, BINS = 48, TALL_ROWS = 5, MOST_TALL = 12 };

typedef struct {
  bool histograms;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, histograms, FQ_FLAG, "false", "",
              "Whether to draw a histogram of each parameter, in block characters."),
};
FQ_OPTION_TABLE(fq_summary_options, "fdnnuq_posterior_summary", rows);

static void append_verdict(fq_text *text, const fdnnuq_posterior *p) {
  if (p->flags & FDNNUQ_VERDICT_FAULTS)
    fq_append(text, "Verdict: UNRELIABLE.\n");
  else
    fq_append(text, "Verdict: reliable%s. Every check passed.\n",
              p->flags & FDNNUQ_VERDICT_APPROXIMATE ? ", but approximate" : "");
  for (const char *line = p->verdict.chars; line && *line;) {
    size_t length = strcspn(line, "\n");
    fq_append(text, "  - %.*s\n", (int)length, line);
    line += length + (line[length] == '\n');
  }
}

static void append_chains(fq_text *text, const fdnnuq_posterior *p) {
  if (*p->method)
    fq_append(text, "Run:     method=%s kernel=%s seed=%s\n", p->method, p->kernel, p->seed);
  fq_append(text, "Draws:   %zu chain%s of %zu", p->chains, p->chains == 1 ? "" : "s", p->length);
  double warmup = fq_posterior_find_stat(p, "warmup");
  double thin = fq_posterior_find_stat(p, "thin");
  double acceptance = fq_posterior_find_stat(p, "acceptance");
  if (warmup > 0)
    fq_append(text, ", after %.0f warm-up steps", warmup);
  if (thin > 1)
    fq_append(text, ", thinned by %.0f", thin);
  if (acceptance >= 0)
    fq_append(text, "; acceptance %.2f", acceptance);
  fq_append(text, "\n");
}

static void append_solves(fq_text *text, const fdnnuq_posterior *p) {
  static const char prefix[] = "solves_";
  double solves = fq_posterior_find_stat(p, "solves");
  if (!(solves > 0))
    return;
  fq_append(text, "Solves:  %.0f", solves);
  size_t stages = 0;
  for (size_t i = 0; i < p->n_stats; i++)
    if (strncmp(p->stat_keys[i], prefix, strlen(prefix)) == 0 && p->stat_values[i] > 0)
      fq_append(text, "%s%s %.0f", stages++ ? ", " : " (", p->stat_keys[i] + strlen(prefix),
                p->stat_values[i]);
  fq_append(text, "%s", stages ? ")" : "");
  double adjoints = fq_posterior_find_stat(p, "adjoints");
  if (adjoints > 0)
    fq_append(text, ", and %.0f adjoints", adjoints);
  double failed = fq_posterior_find_stat(p, "failed_solves");
  if (failed > 0)
    fq_append(text, "; %.0f failed (%.3g%%)\n", failed, 100 * failed / solves);
  else
    fq_append(text, "%s\n", failed == 0 ? "; none failed" : "");
}

static void append_findings(fq_text *text, const fdnnuq_posterior *p) {
  double evidence = fq_posterior_find_stat(p, "log_evidence");
  if (isfinite(evidence))
    fq_append(text, "Log evidence: %.3f +- %.2g\n", evidence,
              fq_posterior_find_stat(p, "log_evidence_error"));
  size_t idle = 0;
  for (size_t j = 0; j < p->dim; j++)
    if (p->no_effect[j] != 0)
      fq_append(text, "%s%s",
                idle++ ? ", " : "No effect on the outputs or the likelihood: ", p->labels[j]);
  if (idle)
    fq_append(text, ". The data say nothing about %s.\n", idle == 1 ? "it" : "them");
}

/* The table. */

static const char *const headings[FQ_COLUMN_STUCK] = {
    "mean", "sd", "5%", "median", "95%", "mcse", "bulk ESS", "tail ESS", "R-hat"};

static size_t characters(const char *text) {
  size_t count = 0;
  for (; *text; text++)
    count += (*text & 0xc0) != 0x80;
  return count;
}

static int decade(double value) {
  return (int)floor(log10(fabs(value)));
}

/* Writes a value down to the third figure of `spread`, and with at least two figures. */
static void format_beside(char *cell, double value, double spread) {
  if (value == 0 || !isfinite(value) || !(spread > 0) || !isfinite(spread)) {
    fq_format(cell, CELL_BYTES, "%g", value);
    return;
  }
  int last = decade(spread) - 2;
  int figures = (int)fmin(fmax(decade(value) - last + 1, 2), 17);
  if (last >= -12 && last <= 2 && decade(value) < 12 && fmax(fabs(value), spread) >= 1e-5)
    fq_format(cell, CELL_BYTES, "%.*f", last < 0 ? -last : 0, value);
  else
    fq_format(cell, CELL_BYTES, "%.*e", figures - 1, value);
}

/* The sd, unless heavy tails make it far larger than the body of the draws. */
static double spread_of(const fdnnuq_posterior *p, size_t j) {
  double body =
      fq_posterior_column(p, FQ_COLUMN_HIGH)[j] - fq_posterior_column(p, FQ_COLUMN_LOW)[j];
  double sd = fq_posterior_column(p, FQ_COLUMN_SD)[j];
  return body > 0 ? fmin(body, sd) : sd;
}

static void format_cell(char *cell, const fdnnuq_posterior *p, fq_column column, size_t j) {
  double value = fq_posterior_column(p, column)[j];
  if (column == FQ_COLUMN_RHAT)
    fq_format(cell, CELL_BYTES, value < 1000 ? "%.3f" : "%.3g", value);
  else if (column == FQ_COLUMN_BULK || column == FQ_COLUMN_TAIL)
    fq_format(cell, CELL_BYTES, "%.0f", floor(value));
  else if (column == FQ_COLUMN_MCSE)
    format_beside(cell, value, 10 * value);
  else
    format_beside(cell, value, spread_of(p, j));
}

static const char *remark(const fdnnuq_posterior *p, size_t j) {
  if (fq_posterior_column(p, FQ_COLUMN_STUCK)[j] >= 0)
    return "  stuck";
  if (fq_posterior_column(p, FQ_COLUMN_RHAT)[j] >= FQ_RHAT_LIMIT)
    return "  not mixed";
  return p->no_effect[j] != 0 ? "  no effect" : "";
}

static const char first_heading[] = "parameter";

/* A label that is too long for the column has a line to itself. */
static void append_label(fq_text *text, const char *label, size_t width) {
  size_t used = characters(label);
  fq_append(text, "%s%s%*s", label, used > width ? "\n" : "",
            (int)(used > width ? width : width - used), "");
}

static size_t label_width(const fdnnuq_posterior *p) {
  size_t width = strlen(first_heading);
  for (size_t j = 0; j < p->dim; j++)
    if (characters(p->labels[j]) <= WIDEST_LABEL)
      width = fq_max(width, characters(p->labels[j]));
  return width;
}

static void append_table(fq_text *text, const fdnnuq_posterior *p) {
  enum { HEADING_EVERY = 25 };
  char cell[CELL_BYTES];
  size_t first_width = label_width(p);
  size_t widths[FQ_COUNT(headings)];
  for (fq_column column = 0; column < FQ_COUNT(headings); column++) {
    widths[column] = strlen(headings[column]);
    for (size_t j = 0; j < p->dim; j++) {
      format_cell(cell, p, column, j);
      widths[column] = fq_max(widths[column], strlen(cell));
    }
  }
  for (size_t j = 0; j < p->dim; j++) {
    if (j % HEADING_EVERY == 0 && (j == 0 || p->dim - j > 5)) {
      fq_append(text, "\n%-*s", (int)first_width, first_heading);
      for (fq_column column = 0; column < FQ_COUNT(headings); column++)
        fq_append(text, "  %*s", (int)widths[column], headings[column]);
      fq_append(text, "\n");
    }
    append_label(text, p->labels[j], first_width);
    for (fq_column column = 0; column < FQ_COUNT(headings); column++) {
      format_cell(cell, p, column, j);
      fq_append(text, "  %*s", (int)widths[column], cell);
    }
    fq_append(text, "%s\n", remark(p, j));
  }
}

/* Histograms. */

typedef struct {
  double low, high;
  size_t counts[BINS], tallest;
} histogram;

/* Spans the draws, but no further than 0.6 of the central 90% beyond it: that is 3.6 sds of a
 * normal law, and keeps a heavy tail from squeezing the rest into one bin. */
static histogram count_draws(const fdnnuq_posterior *p, size_t j) {
  double low = fq_posterior_column(p, FQ_COLUMN_LOW)[j];
  double high = fq_posterior_column(p, FQ_COLUMN_HIGH)[j];
  histogram h = {low, high};
  const double *end = p->draws + p->chains * p->length * p->dim;
  for (const double *row = p->draws; row < end; row += p->dim) {
    h.low = fmin(h.low, row[j]);
    h.high = fmax(h.high, row[j]);
  }
  h.low = fmax(h.low, low - 0.6 * (high - low));
  h.high = fmin(h.high, high + 0.6 * (high - low));
  for (const double *row = p->draws; row < end; row += p->dim) {
    double place = (row[j] / 2 - h.low / 2) / (h.high / 2 - h.low / 2);
    if (row[j] >= h.low && row[j] <= h.high) {
      size_t bin = place >= 0 && place <= 1 ? fq_min((size_t)(place * BINS), BINS - 1) : BINS / 2;
      h.tallest = fq_max(h.tallest, ++h.counts[bin]);
    }
  }
  return h;
}

/* Row 0 is the lowest of `height`. */
static void append_bars(fq_text *text, const histogram *h, size_t row, size_t height) {
  static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  for (size_t bin = 0; bin < BINS; bin++) {
    size_t eighths = h->counts[bin] ? (8 * height * h->counts[bin] - 1) / h->tallest + 1 : 0;
    fq_append(text, "%s", blocks[eighths > 8 * row ? fq_min(eighths - 8 * row, 8) : 0]);
  }
}

static void append_histograms(fq_text *text, const fdnnuq_posterior *p) {
  size_t width = label_width(p);
  size_t height = p->dim <= MOST_TALL ? TALL_ROWS : 1;
  for (size_t j = 0; j < p->dim; j++) {
    histogram h = count_draws(p, j);
    char low[CELL_BYTES];
    char high[CELL_BYTES];
    format_beside(low, h.low, spread_of(p, j));
    format_beside(high, h.high, spread_of(p, j));
    for (size_t row = height; row-- > 0;) {
      fq_append(text, "%s", row + 1 < height || height > 1 || j == 0 ? "\n" : "");
      append_label(text, row + 1 == height ? p->labels[j] : "", width);
      fq_append(text, "  ");
      append_bars(text, &h, row, height);
    }
    if (height > 1)
      fq_append(text, "\n%*s  %-*s%*s\n", (int)width, "", BINS / 2, low, BINS / 2, high);
    else
      fq_append(text, "  %s to %s\n", low, high);
  }
}

static fdnnuq_status compose(fq_text *text, const fdnnuq_posterior *p, settings chosen) {
  append_verdict(text, p);
  append_chains(text, p);
  append_solves(text, p);
  append_findings(text, p);
  append_table(text, p);
  if (chosen.histograms)
    append_histograms(text, p);
  return fq_arena_status(text->arena);
}

fdnnuq_status fdnnuq_posterior_summary(const fdnnuq_posterior *p, const char **text,
                                       const char *options) {
  FQ_REQUIRE_OUT(text);
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  FQ_SCRATCH(scratch);
  settings chosen;
  FQ_TRY(fq_options_parse(options, &fq_summary_options, &chosen, &scratch));
  _Atomic(char *) *slot = &((fdnnuq_posterior *)p)->summaries[chosen.histograms];
  if (!atomic_load(slot)) {
    fq_text composed = {&scratch};
    FQ_TRY(compose(&composed, p, chosen));
    char *copy = strdup(composed.chars);
    if (!copy)
      return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
    if (!atomic_compare_exchange_strong(slot, &(char *){NULL}, copy))
      free(copy);
  }
  *text = atomic_load(slot);
  return FDNNUQ_OK;
}
