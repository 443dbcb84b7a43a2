// SVM and USM allocations. The shared ones change without any call, so each has a shadow of what the
// trace knows of it. They are compared whenever a command is submitted and when the last one has ended.
#include "state.h"

#include <sys/mman.h>
#include <unistd.h>

enum { GRANULE = 256 };

typedef struct {
  Key last; // byte, so that a search from any address inside finds it
  word start, size;
  MemoryKind kind;
  uint8_t *shadow;
  bool watched; // by pages.c
} Allocation;

static Tree live;
static word count, unwatched, watched_end;
static bool unsettled; // a command was submitted since all were last seen to have ended
word shared_allocations;

void allocations_forget(void) {
  live = (Tree){0};
  count = unwatched = watched_end = shared_allocations = unsettled = 0;
  pages_forget();
}

// Returns the first allocation that ends after the address, or NULL.
static Allocation *search(word address) { return tree_from(&live, address, 0); }

static word end_of(Allocation *a) { return a->start + a->size; }

MemoryKind memory_kind(word address) {
  if (!LOAD(count)) return ORDINARY;
  pthread_mutex_lock(&memory_lock);
  Allocation *a = search(address);
  MemoryKind kind = a && a->start <= address ? a->kind : ORDINARY;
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
  word stop = least(end, end_of(a)) - a->start;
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
  for (Allocation *a = search(start); a && a->start < end; a = search(end_of(a)))
    if (a->watched) compare(scan, a, start, end);
}

// Page tables know only of the processor's writes, so a GPU's results take a full comparison.
static void scan_all(Call *c, int role) {
  if (!shared_allocations || !LOAD(control->data)) return;
  Scan scan = {c->thread, role};
  bool paged = unwatched < shared_allocations && pages_written(search(0)->start, watched_end, compare_range, &scan) &&
               (role != ROLE_SETTLED || LOAD(only_cpus));
  if (paged && !unwatched) return;
  for (Allocation *a = search(0); a; a = search(end_of(a)))
    if (a->shadow && !(paged && a->watched)) compare(&scan, a, 0, UINT64_MAX);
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
  for (word at = a->start / page * page; at < end_of(a);) {
    word pages = least(COUNT(resident), (end_of(a) - at + page - 1) / page);
    if (mincore((void *)at, pages * page, resident)) memset(resident, 1, pages);
    for (word i = 0; i < pages; i++, at += page)
      if (resident[i] & 1) compare(&scan, a, at, at + page);
  }
}

// Needs memory_lock.
static void forget(Allocation *a) {
  if (a->watched) pages_unwatch(a->start, a->size);
  if (a->shadow) unwatched -= !a->watched, ADD(shared_allocations, -1);
  tree_remove(&live, &a->last);
  STORE(count, count - 1);
  free(a->shadow);
  free(a);
}

void allocated(Call *c, word size, MemoryKind kind) {
  if (!c->result || !size) return;
  Allocation *a = allocate(sizeof *a);
  *a = (Allocation){.last = {c->result + size - 1, 0}, .start = c->result, .size = size, .kind = kind};
  pthread_mutex_lock(&memory_lock);
  // A driver may free allocations along with their context.
  for (Allocation *stale; (stale = search(a->start)) && stale->start < end_of(a);) forget(stale);
  if (kind == SHARED && LOAD(control->data)) {
    a->shadow = allocate(size);
    if ((a->watched = pages_watch(a->start, size))) watched_end = most(watched_end, end_of(a));
    else unwatched++;
    ADD(shared_allocations, 1);
    record_leftovers(c, a);
  }
  tree_add(&live, &a->last);
  STORE(count, count + 1);
  pthread_mutex_unlock(&memory_lock);
}

void freeing(Call *c, word address) {
  reveal(c, 0);
  pthread_mutex_lock(&memory_lock);
  Allocation *a = search(address);
  if (a && a->start == address) drop_transfers(c, address, a->size), forget(a);
  pthread_mutex_unlock(&memory_lock);
}

typedef struct {
  Held held;
  word address;
} HeldFree;

static void free_at_last(Call *c, void *held_free) { freeing(c, ((HeldFree *)held_free)->address), free(held_free); }

// The program may go on using memory for as long as a user event holds its freeing back.
static void freeing_behind_gate(Call *c, word address) {
  HeldFree *f = allocate(sizeof *f);
  *f = (HeldFree){{.release = free_at_last, .owner = f}, address};
  gate_hold(c, &f->held);
}

// A callback takes over the freeing, and calls clSVMFree itself.
void freeing_later(Call *c, word pointer_count, word pointers, word *fn, word *user_data) {
  if (*fn) watch_svm_free(fn, user_data);
  else if (array_span(c, pointers, pointer_count, sizeof(word)).size != SPAN_UNREAD)
    for (word i = 0; i < pointer_count; i++)
      (c->command.gate.serial ? freeing_behind_gate : freeing)(c, load(pointers + i * sizeof(word)));
}
