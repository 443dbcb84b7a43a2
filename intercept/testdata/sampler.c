// Runs the shim's sampler on made-up durations, which unlike real ones are the same timed or not.
// Prints the share of short commands timed, and the estimated total over the true one, for each seed.
#include "../shim/sample.c"
#include <stdio.h>

enum { SEEDS = 100, ROUNDS = 50000, BATCH = 256 };
enum { BRIEF = 1, LENGTHY, ERRATIC };

static Thread thread;
static double truth, estimate, brief_timed;

// The shim learns of times in batches, well after it has chosen.
static struct { word key, nanoseconds; } unlearnt[BATCH];
static int unlearnt_count;

static void learn(void) {
  for (int i = 0; i < unlearnt_count; i++) sample_learn(unlearnt[i].key, unlearnt[i].nanoseconds);
  unlearnt_count = 0;
}

static void launch(word key, word typical) {
  word nanoseconds = typical * (0.8 + 0.4 * drand48()), weight = sample_weight(&thread, key);
  if (key == LENGTHY && weight != 1) exit(1);
  truth += nanoseconds, estimate += nanoseconds * weight;
  if (!weight) return;
  brief_timed += key == BRIEF;
  unlearnt[unlearnt_count].key = key, unlearnt[unlearnt_count++].nanoseconds = nanoseconds;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  double slow_share = atof(argv[1]), slow_nanoseconds = atof(argv[2]);
  for (int seed = 1; seed <= SEEDS; seed++) {
    memset(classes, 0, sizeof classes);
    srand48(seed);
    thread.random = seed * UINT64_C(0x9e3779b97f4a7c15), truth = estimate = brief_timed = 0;
    for (int i = 0; i < ROUNDS; i++) {
      launch(BRIEF, 3000);
      launch(ERRATIC, drand48() < slow_share ? slow_nanoseconds : 5000);
      if (i % 500 == 0) launch(LENGTHY, 1000000);
      if (i % (BATCH / 4) == 0) learn();
    }
    learn();
    printf("%f %f\n", brief_timed / ROUNDS, estimate / truth);
  }
}
