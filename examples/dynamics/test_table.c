#include "cascade.h"
#include "expect.h"
#include "nyc_data.h"

#include <sys/wait.h>
#include <unistd.h>

#define HEADER "date_of_interest,CASE_COUNT,HOSPITALIZED_COUNT,DEATH_COUNT\n"

static const char *saved(const char *text) {
  const char *path = "test_table.csv";
  FILE *file = fopen(path, "w");
  fputs(text, file);
  fclose(file);
  return path;
}

static void counts_read_alike_however_they_were_saved(void) {
  const char *files[] = {
      HEADER "02/29/2020,1,2,3\n03/01/2020,1234,5,6",
      "\xEF\xBB\xBF" HEADER "2/29/20,1,2,3\r\n,,,\r\n3/1/20,\"1,234\",5,6\r\n",
      HEADER "2020-03-01 00:00:00,1234.0,5,6\r2020-02-29T00:00:00.000,1.0,2,3\r",
      HEADER "43890,1,2,3\n43891,1.234E+03,5,6\n",
      HEADER "29-Feb-20,1,2,3\n# checked\n1-Mar-20, 1 234 ,5,6\n",
      "sep=;\nDaily counts;;\nDeath count;note;Case count;Date of interest;hospitalized_count\n"
      "3;\"a;\nb\";1;29.02.2020;2\n6,00;;1.234;01.03.2020;5\n",
      "CASE_COUNT\tDEATH_COUNT\tHOSPITALIZED_COUNT\tdate_of_interest\t\n1\t3\t2\t29/02/2020\t\n"
      "1,234\t6\t5\t01/03/2020\t\n"};
  const double expected[NYC_SERIES][2] = {{1, 1234}, {2, 5}, {3, 6}};
  for (size_t k = 0; k < COUNT(files); k++) {
    nyc_data data = nyc_read(saved(files[k]));
    expect(data.days == 2);
    for (size_t s = 0; s < NYC_SERIES; s++)
      expect(memcmp((char *)data.counts[s], (char *)expected[s], sizeof expected[s]) == 0);
    expect_near(data.means[NYC_DEATHS][0], 4.5, 0);
    nyc_free(&data);
  }
}

/* The reader ends the program, so it runs in a child. */
static void check_refusal(bool is_cohort, const char *text, const char *cause) {
  const char *path = saved(text);
  int ends[2];
  expect(pipe(ends) == 0);
  fflush(NULL);
  pid_t child = fork();
  if (!child) {
    dup2(ends[1], STDERR_FILENO);
    is_cohort ? (void)read_cohort(path) : (void)nyc_read(path);
    _exit(0);
  }
  close(ends[1]);
  int status;
  waitpid(child, &status, 0);
  char message[1000] = "";
  expect(read(ends[0], message, sizeof message - 1) > 0);
  close(ends[0]);
  expect(WIFEXITED(status) && WEXITSTATUS(status) == 1);
  if (!strstr(message, cause))
    expect_failed(__LINE__, "'%s' does not say '%s'", message, cause);
}

static void bad_files_name_their_cause(void) {
  const char *cases[][2] = {
      {"date_of_interest,CASE_COUNT,DEATH_COUNT\n02/29/2020,1,3\n", "named HOSPITALIZED_COUNT"},
      {HEADER "02/29/2020,1,2,3\n03/02/2020,1,2,3\n", "no row for 2020-03-01"},
      {HEADER "02/29/2020,1,2,3\n02/29/2020,1,2,3\n", "line 3: 2020-02-29 is also on line 2"},
      {HEADER "02/29/2020,1,234,2,3\n", "line 2: the row has 5 cells"},
      {HEADER "\n02/29/2020,,2,3\n", "line 3: CASE_COUNT is ''"},
      {HEADER "02/29/2020,1,-2,3\n", "HOSPITALIZED_COUNT is '-2'"},
      {HEADER "02/30/2020,1,2,3\n", "not a date"},
      {HEADER "03/04/2020,1,2,3\n", "two ways"},
      {HEADER, "no rows"}};
  for (size_t k = 0; k < COUNT(cases); k++)
    check_refusal(false, cases[k][0], cases[k][1]);
  check_refusal(true, "subject;age;amyloid;tau;neurodegeneration;cognition\na;70,500;0;0;0;0\n",
                "two ways");
  check_refusal(true,
                "subject,age,amyloid,tau,neurodegeneration,cognition\na,70,0,0,0,0\na,70,1,1,1,1",
                "two visits at age 70");
}

static void a_cohort_is_sorted_and_put_on_a_rising_scale(void) {
  cohort people = read_cohort(saved("Subject;Age;Amyloid;Tau;Neurodegeneration;Cognition\n"
                                    "b;71,5;100;0,5;0;0\nb;70;300;NA;0;0\n=a;60;200;0,25;1;1\n"
                                    "c;60;;1;1;1\nd;60;200;1;1;1\ne;60;200;1;1;1\n"));
  expect(people.n_subjects == 5);
  expect(people.subjects[1].visits == 2 && people.ages[2] == 71.5);
  expect_near(people.markers[1][AMYLOID], 0, 1e-15);
  expect_near(people.markers[2][AMYLOID], 1, 1e-15);
  expect(isnan(people.markers[1][TAU]) && people.markers[0][TAU] == 0.25);
  char text[1000];
  FILE *file = fmemopen(text, sizeof text, "w");
  write_cohort(&people, file);
  fclose(file);
  expect(strstr(text, "\n'=a,60,0.5,0.25,1,1\n"));
  free_cohort(&people);
}

TEST_MAIN(TEST(counts_read_alike_however_they_were_saved), TEST(bad_files_name_their_cause),
          TEST(a_cohort_is_sorted_and_put_on_a_rising_scale))
