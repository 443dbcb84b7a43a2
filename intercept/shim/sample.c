// Chooses which commands to time under --timing sampled. One timed with probability 1/w counts w times,
// so totals are unbiased however the probability moves. It falls only as a class of commands proves
// both frequent and short, and since the measure is the mean square, one slow command raises it again.
#include "state.h"

enum {
  MAX_WEIGHT = 32,
  TIMED_PER_STEP = 64,  // commands timed before the weight may grow by one
  ALWAYS_TIMED = 50000, // nanoseconds
  MOST_UNSEEN = 400000, // nanoseconds that one timed command may stand for
  MEMORY = 4096,        // commands in the moving mean
};

// Threads update these without a lock. A lost update only shifts a probability.
static struct { word key, timed, mean_square; } classes[4096];

static word class_of(word key) { return key * UINT64_C(0x9e3779b97f4a7c15) >> 52; }

uint32_t sample_weight(Thread *t, word key) {
  word i = class_of(key), square = LOAD(classes[i].mean_square);
  if (LOAD(classes[i].key) != key || square > (word)ALWAYS_TIMED * ALWAYS_TIMED) return 1;
  word weight = least(MAX_WEIGHT, 1 + LOAD(classes[i].timed) / TIMED_PER_STEP);
  while (weight * weight * square > (word)MOST_UNSEEN * MOST_UNSEEN) weight--;
  t->random ^= t->random << 13, t->random ^= t->random >> 7, t->random ^= t->random << 17;
  return (t->random >> 32) * weight >> 32 ? 0 : weight;
}

void sample_learn(word key, word nanoseconds) {
  word i = class_of(key), timed = LOAD(classes[i].key) == key ? LOAD(classes[i].timed) + 1 : 1;
  int64_t mean = LOAD(classes[i].mean_square), capped = least(nanoseconds, 1 << 30);
  STORE(classes[i].mean_square, mean + (capped * capped - mean) / (int64_t)least(timed, MEMORY));
  STORE(classes[i].timed, timed);
  STORE(classes[i].key, key);
}
