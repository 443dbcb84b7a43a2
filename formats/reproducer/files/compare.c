// Checks results. Integers must be equal. Floating-point values may differ by a share of the expected one.
#include "internal.h"

#include <math.h>

static size_t size_of(char kind) {
  return strchr("lLd", kind) ? 8 : strchr("iIf", kind) ? 4 : strchr("sSh", kind) ? 2 : 1;
}

static double tolerance_of(char kind) { return kind == 'h' ? 1e-2 : kind == 'f' ? 1e-4 : kind == 'd' ? 1e-10 : 0; }

static long double value_of(char kind, const unsigned char *data) {
  union {
    uint64_t bits;
    float f;
    double d;
  } v = {0};
  int unused = 64 - 8 * size_of(kind);
  memcpy(&v, data, size_of(kind));
  if (kind == 'f') return v.f;
  if (kind == 'd') return v.d;
  if (strchr("csil", kind)) return (int64_t)(v.bits << unused) >> unused;
  if (kind != 'h') return v.bits;
  int exponent = v.bits >> 10 & 31, fraction = v.bits & 1023;
  double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction ? NAN : INFINITY;
  return v.bits >> 15 ? -size : size;
}

static size_t element_size(const char *layout) {
  size_t size = 0;
  while (*layout) size += size_of(*layout++);
  return size;
}

// A walk over the scalars of an array. What an end cuts off counts as bytes.
typedef struct {
  const char *layout;
  size_t size, index, within; // of the array; the next scalar, and how much of it is behind
  size_t at, next;
  char kind;
} Scalars;

static Scalars scalars(const char *layout, size_t size, size_t offset, size_t base) {
  Scalars s = {.layout = layout, .size = size};
  size_t element = element_size(layout);
  s.within = (offset + element - base % element) % element;
  while (s.within >= size_of(layout[s.index])) s.within -= size_of(layout[s.index++]);
  return s;
}

static bool next_scalar(Scalars *s) {
  size_t whole = size_of(s->kind = s->layout[s->index]);
  s->at = s->next;
  if (s->within || s->at + whole > s->size) s->kind = 'C';
  s->next += size_of(s->kind), s->within += size_of(s->kind);
  if (s->within == whole) s->within = 0, s->index = s->layout[s->index + 1] ? s->index + 1 : 0;
  return s->at < s->size;
}

// Returns the power of two below which a tenth of the nonzero floating-point values lie. A sum that cancels keeps
// the absolute error of its terms, so a smaller value is judged as if it were that large.
static double floor_of(Scalars s, const unsigned char *expected) {
  enum { BIAS = 1100 };
  size_t exponents[2 * BIAS] = {0}, count = 0, below = 0;
  while (next_scalar(&s)) {
    double v = tolerance_of(s.kind) ? value_of(s.kind, expected + s.at) : 0;
    if (v != 0 && isfinite(v)) exponents[ilogb(v) + BIAS]++, count++;
  }
  for (int i = 0; i < 2 * BIAS; i++)
    if ((below += exponents[i]) > count / 10) return ldexp(1, i - BIAS);
  return 0;
}

static bool tolerated(char kind, double want, double got, double floor) {
  if (exact || !tolerance_of(kind)) return false;
  if (!isfinite(want - got)) return isnan(want) && isnan(got);
  return fabs(want - got) <= tolerance_of(kind) * fmax(fabs(want), floor);
}

// Returns the size of what an index counts: a scalar, or the whole element if that has several kinds.
static size_t step_of(const char *layout, char kind) {
  const char others[] = {layout[0], 'x', 0};
  return layout[strspn(layout, others)] ? element_size(layout) : size_of(kind);
}

static void compare(Memory *m, size_t offset, Scalars s, const unsigned char *expected, const unsigned char *actual) {
  double floor = floor_of(s, expected);
  size_t count = 0, wrong = 0;
  for (; next_scalar(&s); count++) {
    if (s.kind == 'x' || !memcmp(expected + s.at, actual + s.at, size_of(s.kind))) continue;
    long double want = value_of(s.kind, expected + s.at), got = value_of(s.kind, actual + s.at);
    if (tolerated(s.kind, want, got, floor) || wrong++) continue;
    int digits = s.kind == 'h' || s.kind == 'f' ? 9 : s.kind == 'd' ? 17 : 20;
    printf("%s: at index %zu, got %.*Lg and expected %.*Lg\n", m->name, (offset + s.at) / step_of(s.layout, s.kind),
           digits, got, digits, want);
  }
  if (wrong) printf("%s: %zu of %zu values differ\n", m->name, wrong, count), wrong_results++;
}

void check_memory(Memory *m, size_t offset, const char *file, const char *layout, size_t base) {
  size_t size;
  unsigned char *expected = read_file(file, &size), *actual = allocate(size);
  relocate(expected, size, offset);
  read_memory(m, offset, actual, size);
  if (memcmp(expected, actual, size)) compare(m, offset, scalars(layout, size, offset, base), expected, actual);
  checked_bytes += size;
  free(expected);
  free(actual);
}
