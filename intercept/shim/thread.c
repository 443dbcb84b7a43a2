// Gives each thread a ring.
#include "call.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

__thread Self self;
bool several_threads;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static Thread *idle;

static void detach(void *unused UNUSED) {
  if (!self.thread) return;
  pthread_mutex_lock(&lock);
  self.thread->next_idle = idle;
  idle = self.thread;
  pthread_mutex_unlock(&lock);
  self.thread = NULL;
}

static void make_key(void) { pthread_key_create(&key, detach); }

static Thread *take_ring(void) {
  Thread *t = idle;
  if (t) return idle = t->next_idle, t;
  uint32_t i = control->rings_used;
  if (i == control->rings_possible) return STORE(control->threads_lost, 1), NULL;
  t = allocate(sizeof *t);
  t->ring = &control->rings[i];
  t->base = (uint8_t *)control + ring_offset(control->small_rings, i);
  t->mask = ring_size(control->small_rings, i) - 1;
  t->random = raw_nanoseconds() | 1;
  memset(t->pages, 0xff, sizeof t->pages);
  STORE(several_threads, i > 0);
  STORE(control->rings_used, i + 1);
  return t;
}

COLD Thread *thread_attach(int function) {
  if (in_trial) return trial_call(function), NULL;
  if (!session_start()) return NULL;
  pthread_once(&once, make_key);
  pthread_mutex_lock(&lock);
  Thread *t = take_ring();
  pthread_mutex_unlock(&lock);
  if (!t) return NULL;
  pthread_setspecific(key, t);
  emit(t, REC_THREAD, syscall(SYS_gettid), 0, NULL, 0, NO_SPANS);
  return self.thread = t;
}

void threads_forget(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  idle = self.thread = NULL;
}

// The kernel reads a signal set before it looks at what to do with it, so this invalid request fails
// one way or the other and changes nothing. Unlike process_vm_readv, no sandbox forbids it.
static bool page_readable(word page) {
  int saved = errno;
  bool ok = page && (syscall(SYS_rt_sigprocmask, -1, page << PAGE_BITS, NULL, 8) == 0 || errno != EFAULT);
  errno = saved;
  return ok;
}

// With no thread, it trusts nothing that it learnt before.
bool probe(Thread *t, word address, word size) {
  if (!size) return true;
  if (address + size < address) return false;
  for (word page = address >> PAGE_BITS; page <= (address + size - 1) >> PAGE_BITS; page++) {
    word *known = t ? &t->pages[page % COUNT(t->pages)] : NULL;
    if (known && *known == page) continue;
    if (!page_readable(page)) return false;
    if (known) *known = page;
  }
  return true;
}

// For cltape's own replayer, whose helper calls are no part of the trace that it makes. Returns the old setting.
EXPORT word cltape_hide(word hidden) {
  bool before = self.inside;
  self.inside = hidden;
  return before;
}
