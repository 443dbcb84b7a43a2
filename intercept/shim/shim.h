// The half of cltape that lives in the traced process. It forwards calls, copies arguments and bytes
// into rings, collects event times and hides that it did. All else is the recorder's work.
//
// It is a guest in somebody else's program, so it may not:
//
//  1. link anything but libc: some drivers vanish when another libstdc++ is loaded first;
//  2. install a signal handler, protect a page or start a thread;
//  3. hold a lock across a driver call: callbacks run inline and on driver threads, and call back in;
//  4. call the driver from a destructor: it may be gone already;
//  5. read memory that a call only describes before the driver has accepted that call;
//  6. enqueue a command or wait for one: that changes timing, and on some drivers results;
//  7. wrap a handle, or call through an object's own dispatch table.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "api_gen.h"
#include "protocol.h"

// Every OpenCL parameter is an integer or a pointer, which 64-bit Linux passes alike.
typedef uint64_t word;
_Static_assert(sizeof(void *) == sizeof(word), "cltape records 64-bit programs only");

#define EXPORT __attribute__((visibility("default")))
#define HOT __attribute__((flatten))
#define COMPACT __attribute__((cold)) // not inlined into, which halves the time to compile the shim
#define COLD __attribute__((cold, noinline))
#define UNUSED __attribute__((unused))
#define likely(x) __builtin_expect(!!(x), 1)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define STORE(x, v) __atomic_store_n(&(x), v, __ATOMIC_RELEASE)
#define ADD(x, v) __atomic_add_fetch(&(x), v, __ATOMIC_SEQ_CST)

static inline word least(word a, word b) { return a < b ? a : b; }
static inline word most(word a, word b) { return a > b ? a : b; }
static inline word spread(word key) { return key * UINT64_C(0x9e3779b97f4a7c15); } // into the upper bits
static inline word load(word pointer) { return pointer ? *(word *)pointer : 0; }

// thread.c

typedef struct Thread {
  uint8_t *base;
  word mask;        // the ring's size less one
  word head, limit; // a record that ends by limit needs no further check
  Ring *ring;
  word *oversized; // the record being written, if it is not in the ring
  word pages[64];  // numbers of pages found readable
  word random;
  word unsure_calls; // under way; see Command
  struct Rules *rules;
  struct Thread *next_idle;
} Thread;

// A Notice is what an event's callback was told.
typedef struct {
  word event;
  int32_t status;
} Notice;

typedef struct {
  Thread *thread;
  Notice notice; // of the callback that the thread is in
  bool inside;   // in the shim or the driver: whoever calls OpenCL now is not the program
  int stub;      // the one being entered
} Self;

extern __thread Self self __attribute__((tls_model("initial-exec")));
extern bool several_threads;

Thread *thread_attach(int function);
void threads_forget(void);
bool probe(Thread *t, word address, word size);

// session.c

extern Control *control;
extern bool use_tsc;

bool session_start(void);
bool recorder_gone(void);
void wake_recorder(void);
void futex_wait_briefly(uint32_t *futex, uint32_t value);
int move_out_of_the_way(int fd);
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
void out_of_memory(void) __attribute__((noreturn));
void *allocate(size_t size);

// spawn.c

int connect_recorder(void);
void close_from(int first);

// portable.c

extern bool in_trial;
void trial_call(int function);

// ring.c

typedef struct {
  word address, size;
} Span;

// A Shape is rows of bytes in the program's memory.
typedef struct {
  word address, row_bytes, rows, slices, row_pitch, slice_pitch;
} Shape;

static inline Shape linear(word address, word size) { return (Shape){address, size, 1, 1, size, size}; }

word *ring_make_room(Thread *t, word size);
void ring_send_oversized(Thread *t, word size);
void ring_drain(Thread *t);
void emit_bytes(Thread *t, Shape shape);
void emit_text(Thread *t, word address, word size);
void emit_memory(Thread *t, int role, uint32_t token, Shape shape);
void emit_contents(Thread *t, int role, uint32_t token, Shape shape);
void emit_fact(Thread *t, word object, word device, word name, Span value);
void emit_note(Thread *t, int level, const char *text);

// table.c: a map from addresses to words, in which 0 means absent. Only writers need a lock.

typedef struct {
  struct Entries *entries;
  word used;
} Table;

word table_get(const Table *table, word key);
word *table_slot(Table *table, word key);
void table_free(Table *table);
word hash_bytes(const void *bytes, word size);

// tree.c: an ordered set of structs that each begin with a Key of their own. Readers need the lock too.

typedef struct {
  word address, serial;
} Key;

typedef struct {
  void *root;
} Tree;

void tree_add(Tree *tree, Key *member);
void tree_remove(Tree *tree, Key *member);
// Returns the first member that is not before the given key, or NULL.
void *tree_from(Tree *tree, word address, word serial);

// routes.c

typedef struct {
  const char *name, *version;
  uint32_t below;
  int slot;
  word (*record)(void *fn, const word *args);
} Function;

extern const Function functions[FUNCTION_COUNT];
extern void *const stubs[STUB_COUNT];
extern void *forwarded[FUNCTION_COUNT], *drivers[FUNCTION_COUNT];

void find_loader(void);
word missing_function(int function, word errcode_ret, bool returns_status);

static inline void *loader_function(int function) {
  if (!likely(LOAD(forwarded[function]))) find_loader();
  return LOAD(forwarded[function]);
}

// A stub takes as many words as any function does. Reading those that the caller did not pass is harmless.
#define STUB_WORDS(prefix)                                                                                      \
  prefix a0, prefix a1, prefix a2, prefix a3, prefix a4, prefix a5, prefix a6, prefix a7, prefix a8, prefix a9, \
      prefix a10, prefix a11, prefix a12, prefix a13, prefix a14, prefix a15
#define STUB(i) \
  static word stub_##i(STUB_WORDS(word)) { return self.stub = i, enter_stub(STUB_WORDS()); }

word enter_stub(STUB_WORDS(word));

// DRIVER makes a call of the shim's own, which is not recorded. It gives the status.
#define DRIVER(name, ...) call_driver(FN_##name, (const word[6]){__VA_ARGS__})

static inline int32_t call_driver(int function, const word a[6]) {
  word (*fn)(word, word, word, word, word, word) = LOAD(drivers[function]);
  return fn ? (int32_t)fn(a[0], a[1], a[2], a[3], a[4], a[5]) : CL_INVALID_OPERATION;
}

// ASK gives the answer to a query whose value fits a word, or 0.
#define ASK(name, ...)                                                    \
  ({                                                                      \
    word answer = 0;                                                      \
    DRIVER(name, __VA_ARGS__, sizeof answer, (word)&answer) ? 0 : answer; \
  })
