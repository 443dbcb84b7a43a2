// SVM and USM allocations. The shared ones change without any call, so each has a shadow of what the
// trace knows of it. They are compared whenever a command is submitted and when the last one has ended.
#include "state.h"

#include <sys/mman.h>
#include <unistd.h>

enum { GRANULE = 256 };

typedef struct {
  word start, end;
  MemoryKind kind;
  uint8_t *shadow;
  bool watched; // by pages.c
} Allocation;

static Allocation *live; // by address
static word count, capacity, unwatched;
static bool unsettled; // a command was submitted since all were last seen to have ended
word shared_allocations;

void allocations_forget(void) {
  live = NULL;
  count = capacity = unwatched = shared_allocations = unsettled = 0;
  pages_forget();
}

// Returns the position of the first allocation that ends after the address.
static word search(word address) {
  word low = 0, high = count;
  while (low < high) {
    word middle = (low + high) / 2;
    if (live[middle].end > address) high = middle;
    else low = middle + 1;
  }
  return low;
}

MemoryKind memory_kind(word address) {
  if (!LOAD(count)) return ORDINARY;
  pthread_mutex_lock(&memory_lock);
  word i = search(address);
  MemoryKind kind = i < count && live[i].start <= address ? live[i].kind : ORDINARY;
  pthread_mutex_unlock(&memory_lock);
  return kind;
}

typedef struct {
  Thread *thread;
  int role;
} Scan;

// Records the granules that differ, from the shadow: the memory itself may change again meanwhile.
__attribute__((no_sanitize("thread"))) static void compare(Scan *scan, Allocation *a, word start, word end) {
  const uint8_t *memory = (const uint8_t *)a->start;
  word stop = least(end, a->end) - a->start;
  for (word at = most(start, a->start) - a->start, from = at, n; from < stop; at += n) {
    n = least(GRANULE, stop - at);
    if (n && memcmp(memory + at, a->shadow + at, n)) {
      memcpy(a->shadow + at, memory + at, n);
      continue;
    }
    if (at > from) {
      emit_bytes(scan->thread, linear((word)a->shadow + from, at - from));
      emit_memory(scan->thread, scan->role, 0, linear(a->start + from, at - from));
    }
    from = at + n;
  }
}

static void compare_range(void *scan, word start, word end) {
  for (word i = search(start); i < count && live[i].start < end; i++)
    if (live[i].watched) compare(scan, &live[i], start, end);
}

// Page tables know only of the processor's writes, so a GPU's results take a full comparison.
static void scan_all(Call *c, int role) {
  if (!shared_allocations || !LOAD(control->data)) return;
  Scan scan = {c->thread, role};
  bool paged = unwatched < shared_allocations &&
               pages_written(live[0].start, live[count - 1].end, compare_range, &scan) &&
               (role != ROLE_SETTLED || LOAD(only_cpus));
  for (word i = 0; i < count && (unwatched || !paged); i++)
    if (live[i].shadow && !(paged && live[i].watched)) compare(&scan, &live[i], 0, UINT64_MAX);
}

void shared_memory_submit(Call *c) {
  if (!LOAD(shared_allocations)) return;
  pthread_mutex_lock(&memory_lock);
  scan_all(c, unsettled ? ROLE_RACING : ROLE_HOST_WRITE);
  STORE(unsettled, true);
  pthread_mutex_unlock(&memory_lock);
}

void shared_memory_settle(Call *c) {
  if (!LOAD(unsettled)) return;
  pthread_mutex_lock(&memory_lock);
  if (unsettled && !LOAD(outstanding)) {
    scan_all(c, ROLE_SETTLED);
    emit_memory(c->thread, ROLE_SETTLED, 0, linear(0, 0));
    STORE(unsettled, false);
  }
  pthread_mutex_unlock(&memory_lock);
}

// Recycled memory is not zero. Pages that were never touched are, and reading them would cost a fault each.
static void record_leftovers(Call *c, Allocation *a) {
  Scan scan = {c->thread, ROLE_HOST_WRITE};
  unsigned char resident[4096];
  word page = getpagesize();
  for (word at = a->start / page * page; at < a->end;) {
    word pages = least(COUNT(resident), (a->end - at + page - 1) / page);
    if (mincore((void *)at, pages * page, resident)) memset(resident, 1, pages);
    for (word i = 0; i < pages; i++, at += page)
      if (resident[i] & 1) compare(&scan, a, at, at + page);
  }
}

void allocated(Call *c, word size, MemoryKind kind) {
  if (!c->result || !size) return;
  Allocation a = {c->result, c->result + size, kind, NULL, false};
  pthread_mutex_lock(&memory_lock);
  if (kind == SHARED && LOAD(control->data)) {
    a.shadow = allocate(NULL, size);
    a.watched = pages_watch(a.start, size);
    unwatched += !a.watched;
    ADD(shared_allocations, 1);
    record_leftovers(c, &a);
  }
  if (count == capacity) live = allocate(live, (capacity = most(64, 2 * capacity)) * sizeof *live);
  word i = search(a.start);
  memmove(live + i + 1, live + i, (count - i) * sizeof *live);
  live[i] = a;
  STORE(count, count + 1);
  pthread_mutex_unlock(&memory_lock);
}

void freeing(Call *c, word address) {
  reveal(c, 0);
  pthread_mutex_lock(&memory_lock);
  word i = search(address), size = 0;
  if (i < count && live[i].start == address) {
    size = live[i].end - address;
    if (live[i].watched) pages_unwatch(address, size);
    if (live[i].shadow) unwatched -= !live[i].watched, ADD(shared_allocations, -1);
    free(live[i].shadow);
    STORE(count, count - 1);
    memmove(live + i, live + i + 1, (count - i) * sizeof *live);
  }
  pthread_mutex_unlock(&memory_lock);
  drop_transfers(c, address, size);
}

// A callback takes over the freeing, and calls clSVMFree itself.
void freeing_later(Call *c, word pointer_count, word pointers, word *fn, word *user_data) {
  if (*fn) watch_svm_free(fn, user_data);
  else if (array_span(c, pointers, pointer_count, sizeof(word)).size != SPAN_UNREAD)
    for (word i = 0; i < pointer_count; i++) freeing(c, load(pointers + i * sizeof(word)));
}
