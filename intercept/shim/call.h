// The path that every recorded call takes. A generated wrapper runs, in order: call_begin, its
// "before" hooks, for a command command_prepare and its "prepared" hooks, call_enter or its "enter" hook,
// the driver or its "instead" hook, call_returned, on success its "patch" hooks, call_exit, for a command
// command_enqueued, on success its "after" hooks, its "always" hooks, and call_end.
#pragma once
#include "shim.h"

enum {
  COMMAND_KERNEL,
  COMMAND_READ,
  COMMAND_WRITE,
  COMMAND_COPY,
  COMMAND_FILL,
  COMMAND_MAP,
  COMMAND_UNMAP,
  COMMAND_MIGRATE,
  COMMAND_SYNC,
  COMMAND_BATCH,
  COMMAND_OTHER,
};

// A Gate stands for the user events that a command waits for, directly or not. See gate.c. All zeros is open.
typedef struct {
  struct GateNode *node;
  word serial;
} Gate;

// Command is what command_prepare and the hooks gather for command_enqueued.
typedef struct {
  int kind;
  bool blocking;
  bool followed; // the shim holds its event until it ends
  bool first_launch;
  bool unsure; // a user event holds it back, and until that is set the bytes that it sends may change
  uint32_t weight;
  word class; // commands of one class are sampled together
  word queue_handle, own_event, *event;
  struct Queue *queue;
  Gate gate;
  // When the call's flags have EXIT_TRANSFER: what it may have to send again, and where it delivers. Either may be
  // empty.
  Shape source, destination;
  struct Mapping *mapping;
  word transfers; // of its queue, before a call that waits for them
} Command;

typedef struct {
  Thread *thread;
  void *fn;
  int function;
  int32_t status;
  uint32_t flags, token;
  word result, exit_time;
  word page_seen; // the last found to be mapped
  Command command;
} Call;

enum {
  PAGE_BITS = 12,
  MAX_VALUE = 64 << 10, // of a kernel argument or a pattern
  MAX_SPAN = 4 << 20,   // of any other argument behind a pointer
};

static inline word now(void) { return read_ticks(use_tsc, __atomic_load_n(&several_threads, __ATOMIC_RELAXED)); }

static inline word header(word size, int kind, word detail) { return size | (word)kind << 32 | detail << 40; }

static inline word *ring_reserve(Thread *t, word size) {
  return likely(t->head + size <= t->limit) ? (word *)(t->base + (t->head & t->mask)) : ring_make_room(t, size);
}

static inline void ring_publish(Thread *t, word size) {
  if (likely(!t->oversized)) STORE(t->ring->head, t->head += size);
  else ring_send_oversized(t, size);
}

// readable asks the kernel only about pages that this thread has not passed to OpenCL lately.
static inline bool readable(Thread *t, word address, word size) {
  word page = address >> PAGE_BITS;
  return likely(page == (address + size - 1) >> PAGE_BITS && t->pages[page % COUNT(t->pages)] == page) ||
         probe(t, address, size);
}

static inline Span array_span(Call *c, word address, word count, word element) {
  bool sound = address && count <= MAX_SPAN / element && readable(c->thread, address, count * element);
  return (Span){address, sound ? count * element : SPAN_UNREAD};
}

static inline Span value_span(Call *c, word address, word size) {
  return array_span(c, address, size <= MAX_VALUE ? size : SPAN_UNREAD, 1);
}

static inline Span written_span(word address, word count, word element) {
  return (Span){address, address && count <= MAX_SPAN / element ? count * element : SPAN_UNREAD};
}

// spans.c
Span string_span(Call *c, word address);
Span list_span(Call *c, word address);
word partition_length(Call *c, word address);

static inline word dims(word work_dim) { return work_dim <= 3 ? work_dim : SPAN_UNREAD; }

#define SPANS(...) (const Span[]){__VA_ARGS__}, COUNT(((const Span[]){__VA_ARGS__}))
#define NO_SPANS NULL, 0

static inline word span_words(Span s) { return s.size == SPAN_UNREAD ? 1 : 1 + (s.size + 7) / 8; }

static inline word *put_span(word *to, Span s) {
  const void *from = (const void *)s.address;
  to[0] = s.size;
  if (s.size == 8) memcpy(to + 1, from, 8);
  else if (s.size == 4) memcpy(to + 1, from, 4);
  else if (s.size && s.size != SPAN_UNREAD) memcpy(to + 1, from, s.size);
  return to + span_words(s);
}

// emit publishes a record of a time, some words and some spans.
static inline void emit(Thread *t, int kind, word detail, word time, const word *words, word word_count,
                        const Span *spans, word span_count) {
  word size = 2 + word_count;
  for (word i = 0; i < span_count; i++) size += span_words(spans[i]);
  size *= sizeof(word);
  word *record = ring_reserve(t, size), *to = record + 2;
  record[0] = header(size, kind, detail);
#pragma GCC unroll 16
  for (word i = 0; i < word_count; i++) *to++ = words[i];
  for (word i = 0; i < span_count; i++) to = put_span(to, spans[i]);
  // An entry's time is taken last, so that a call's duration is the driver's alone.
  record[1] = time ? time : now();
  ring_publish(t, size);
}

// call_begin returns false if the call is to be forwarded unrecorded.
static inline bool call_begin(Call *c, int function, void *fn) {
  if (self.inside) return false;
  self.inside = true;
  c->thread = likely(self.thread) ? self.thread : thread_attach(function);
  c->fn = fn, c->function = function, c->flags = c->token = 0;
  c->command.class = function, c->page_seen = UINT64_MAX;
  return self.inside = c->thread != NULL;
}

static inline void call_enter(Call *c, const word *args, word count, const Span *spans, word span_count) {
  emit(c->thread, REC_ENTER, c->function, 0, args, count, spans, span_count);
}

static inline void call_returned(Call *c, int32_t status) {
  c->exit_time = read_ticks(use_tsc, false);
  c->status = status;
}

static inline void call_exit(Call *c, const Span *spans, word span_count) {
  const word words[] = {(uint32_t)c->status | (word)c->token << 32, c->result};
  if (!span_count && !(words[0] | words[1] | c->flags)) emit(c->thread, REC_EXIT, 0, c->exit_time, NULL, 0, NO_SPANS);
  else emit(c->thread, REC_EXIT, c->status ? 0 : c->flags, c->exit_time, words, COUNT(words), spans, span_count);
}

static inline word call_end(Call *c) {
  self.inside = false;
  return c->result;
}
