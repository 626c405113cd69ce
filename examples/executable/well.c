/* A solver in the old style, which knows nothing of libfdnnuq: the drawdown near a pumped well, by
 * Cooper and Jacob's formula. It reads well.in in fields of 10 characters, and writes a listing for
 * people to well.out, with two decimals. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 10 };

static double field(const char *card, size_t index) {
  char text[WIDTH + 1] = "";
  if (strlen(card) > index * WIDTH)
    strncat(text, card + index * WIDTH, WIDTH);
  return strtod(text, NULL);
}

int main(void) {
  char title[100];
  char card[100];
  FILE *input = fopen("well.in", "r");
  FILE *listing = fopen("well.out", "w");
  if (!input || !listing || !fgets(title, sizeof title, input) ||
      !fgets(card, sizeof card, input)) {
    fputs("cannot read well.in or write well.out\n", stderr);
    return 1;
  }
  double transmissivity = field(card, 0);
  double storativity = field(card, 1);
  double rate = field(card, 2);
  double distance = field(card, 3);
  fprintf(listing, "%s\n  TIME (D)  DRAWDOWN (M)\n", title);
  while (fgets(card, sizeof card, input)) {
    double time = field(card, 0);
    double u = distance * distance * storativity / (4 * transmissivity * time);
    double euler = 0.5772156649015329;
    fprintf(listing, "%10.3f%14.2f\n", time,
            rate / (4 * M_PI * transmissivity) * (-euler - log(u)));
    if (u > 0.1)
      fputs("*** OUTSIDE THE FORMULA'S RANGE\n", listing);
  }
  fclose(input);
  return fclose(listing) != 0;
}
