// Chooses which commands to time under --timing sampled. Of each block of w commands of a class it times one, at
// random, which counts w times. So totals are unbiased however the recorder moves w, and the weights add up to the
// count.
#include "state.h"

// Threads update these without a lock. A lost update only shifts a probability.
typedef struct {
  word plan, left, chosen; // plan is the class and its weight, as the block began
} Block;
static Block blocks[SAMPLE_SLOTS];

uint32_t sample_weight(Thread *t, word class) {
  word slot = class >> SAMPLE_SLOT_SHIFT, plan = LOAD(control->sample_plans[slot]);
  if ((plan & ~SAMPLE_WEIGHT) != class) return 1;
  Block *b = &blocks[slot];
  word left = (LOAD(b->plan) & ~SAMPLE_WEIGHT) == class ? LOAD(b->left) : 0;
  if (!left) {
    left = plan & SAMPLE_WEIGHT;
    t->random ^= t->random << 13, t->random ^= t->random >> 7, t->random ^= t->random << 17;
    STORE(b->plan, plan);
    STORE(b->chosen, (t->random >> 32) * left >> 32);
  }
  STORE(b->left, left - 1);
  return left - 1 == LOAD(b->chosen) ? LOAD(b->plan) & SAMPLE_WEIGHT : 0;
}
