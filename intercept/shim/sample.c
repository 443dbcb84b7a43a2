// Chooses which commands to time under --timing sampled. Of each block of w commands of a class it times one, at
// random, which counts w times. So totals are unbiased however w moves, and the weights add up to the count.
// Blocks grow only as a class proves frequent and short, and only while the spread of its times leaves the error
// of its total small: a few slow commands among many short ones shrink them again.
#include "state.h"

enum {
  MAX_WEIGHT = 32,
  TIMED_PER_STEP = 64,  // commands timed before the weight may grow by one
  ALWAYS_TIMED = 50000, // nanoseconds
  LONGEST = 1 << 24,    // nanoseconds that a command counts for at most, so that the sums fit
  WARM_UP = 4,          // first commands, which are slow for reasons that do not recur
  MEMORY = 1 << 14,     // timed commands after which the earlier ones count half
};
static const double STANDARD_ERROR = 0.015; // of a class's total

// Threads update these without a lock. A lost update only shifts a probability.
typedef struct {
  word key, seen, timed;
  word count, sum, sum_of_squares; // of the recent times
  word weight, left, chosen;       // of the block under way
} Class;
static Class classes[4096];

static Class *class_of(word key) { return &classes[key * UINT64_C(0x9e3779b97f4a7c15) >> 52]; }

static word next_weight(Class *c) {
  word count = LOAD(c->count), weight = least(MAX_WEIGHT, 1 + LOAD(c->timed) / TIMED_PER_STEP);
  if (!count) return 1;
  double mean = (double)LOAD(c->sum) / count, square = (double)LOAD(c->sum_of_squares) / count;
  if (square > (double)ALWAYS_TIMED * ALWAYS_TIMED) return 1;
  // Timing one in w of n commands adds n (w - 1) times their variance to that of the total.
  double variance = square - mean * mean, allowed = STANDARD_ERROR * STANDARD_ERROR * mean * mean * LOAD(c->seen);
  return (weight - 1) * variance > allowed ? 1 + (word)(allowed / variance) : weight;
}

uint32_t sample_weight(Thread *t, word key) {
  Class *c = class_of(key);
  if (LOAD(c->key) != key) return 1;
  word left = LOAD(c->left);
  if (!left) {
    left = next_weight(c);
    t->random ^= t->random << 13, t->random ^= t->random >> 7, t->random ^= t->random << 17;
    STORE(c->weight, left);
    STORE(c->chosen, (t->random >> 32) * left >> 32);
    STORE(c->seen, LOAD(c->seen) + left);
  }
  STORE(c->left, left - 1);
  return left - 1 == LOAD(c->chosen) ? LOAD(c->weight) : 0;
}

void sample_learn(word key, word nanoseconds) {
  Class *c = class_of(key);
  bool same = LOAD(c->key) == key;
  word timed = same ? LOAD(c->timed) + 1 : 1, count = 0, sum = 0, sum_of_squares = 0;
  if (timed > WARM_UP) {
    word halve = LOAD(c->count) >= MEMORY, time = least(nanoseconds, LONGEST);
    count = (LOAD(c->count) >> halve) + 1;
    sum = (LOAD(c->sum) >> halve) + time;
    sum_of_squares = (LOAD(c->sum_of_squares) >> halve) + time * time;
  }
  STORE(c->count, count);
  STORE(c->sum, sum);
  STORE(c->sum_of_squares, sum_of_squares);
  STORE(c->timed, timed);
  if (same) return;
  STORE(c->seen, 0);
  STORE(c->left, 0);
  STORE(c->key, key);
}
