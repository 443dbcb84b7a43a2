// Stands between the driver and the program's callbacks. A callback is the program again, so its calls
// must be recorded although a driver call is under way, and it may tell the program that a command ended.
#include "state.h"

typedef struct {
  void (*fn)(word, word, word, word);
  word user_data;
} Callback;

static bool contexts_watched;
static Table watched_mems; // those with a destructor callback

static void set_watched(word mem, bool watched) {
  pthread_mutex_lock(&objects_lock);
  if (watched || table_get(&watched_mems, mem)) *table_slot(&watched_mems, mem) = watched;
  pthread_mutex_unlock(&objects_lock);
}

// With no memory object, it tells whether any context has a destructor callback.
bool destructor_awaited(word mem) {
  if (!mem) return LOAD(contexts_watched);
  pthread_mutex_lock(&objects_lock);
  bool watched = table_get(&watched_mems, mem);
  pthread_mutex_unlock(&objects_lock);
  return watched;
}

// A Callback is freed only where the driver promises to call it once.
static void wrap(word *fn, word *user_data, void *stand_in) {
  if (!*fn) return;
  Callback *callback = allocate(sizeof *callback);
  *callback = (Callback){(void *)*fn, *user_data};
  *fn = (word)stand_in, *user_data = (word)callback;
}

// The driver may be calling from inside any call, one of the shim's own included.
static bool leave_driver(void) {
  bool inside = self.inside;
  self.inside = false;
  return inside;
}

static void on_event(word event, word status, Callback *callback) {
  bool inside = leave_driver();
  Notice outer = self.notice;
  self.notice = (Notice){event, status};
  Call c;
  if (call_begin(&c, FN_eventCallback, NULL)) {
    call_enter(&c, (const word[]){event, status}, 2, NO_SPANS);
    c.result = 0;
    call_returned(&c, 0);
    call_exit(&c, NO_SPANS);
    reveal(&c, 0);
    call_end(&c);
  }
  callback->fn(event, status, callback->user_data, 0);
  free(callback);
  self.notice = outer;
  self.inside = inside;
}

// A program may free a read's destination once it hears that the source is gone.
static void before_freeing(void) {
  Call c;
  if (call_begin(&c, FN_eventCallback, NULL)) reveal_transfers(&c, 0), self.inside = false;
}

static void on_destructor(word object, Callback *callback) {
  bool inside = leave_driver();
  set_watched(object, false);
  before_freeing();
  callback->fn(object, callback->user_data, 0, 0);
  free(callback);
  self.inside = inside;
}

static void on_end(word event, word status, void *unused UNUSED) {
  bool inside = leave_driver();
  Notice outer = self.notice;
  self.notice = (Notice){event, status};
  Call c;
  if (call_begin(&c, FN_eventCallback, NULL)) reveal_watched(&c);
  self.notice = outer;
  self.inside = inside;
}

static void on_program(word program, Callback *callback) {
  bool inside = leave_driver();
  callback->fn(program, callback->user_data, 0, 0);
  self.inside = inside;
}

static void on_context_error(word text, word info, word size, Callback *callback) {
  bool inside = leave_driver();
  callback->fn(text, info, size, callback->user_data);
  self.inside = inside;
}

static void on_svm_free(word queue, word count, word pointers, Callback *callback) {
  bool inside = leave_driver();
  before_freeing();
  callback->fn(queue, count, pointers, callback->user_data);
  free(callback);
  self.inside = inside;
}

void watch_event(Call *c UNUSED, word *fn, word *user_data) { wrap(fn, user_data, on_event); }
void watch_destructor(Call *c UNUSED, word *fn, word *user_data) { wrap(fn, user_data, on_destructor); }
void watch_context(Call *c, word *fn, word *user_data) {
  STORE(contexts_watched, true), watch_destructor(c, fn, user_data);
}
void watch_mem(Call *c, word mem, word *fn, word *user_data) {
  set_watched(mem, mem != 0);
  watch_destructor(c, fn, user_data);
}
void watch_end(word event) { DRIVER(clSetEventCallback, event, CL_COMPLETE, (word)on_end); }
void watch_program(Call *c UNUSED, word *fn, word *user_data) { wrap(fn, user_data, on_program); }
void watch_context_errors(Call *c UNUSED, word *fn, word *user_data) { wrap(fn, user_data, on_context_error); }
void watch_svm_free(word *fn, word *user_data) { wrap(fn, user_data, on_svm_free); }
