// Copies the host memory of transfers and maps at the moment when it is final and still the program's.
#include "state.h"

// A Transfer is a command that has not ended, and either delivers bytes or is held back by a user event.
typedef struct Transfer {
  struct Transfer *previous, *next;
  word event, serial;
  uint32_t token;
  int role;
  Shape shape;
  Gate gate;
  bool visible, is_map, finished;
  int pins; // threads that are asking the driver about it
} Transfer;

typedef struct Mapping {
  struct Mapping *next; // at the same address
  word mem;
  bool writable;
  Shape shape;
} Mapping;

static word unfinished;
static Table mappings;

void transfers_forget(void) { unfinished = 0, mappings = (Table){0}; }

static word span_of(Shape s) { return (s.slices - 1) * s.slice_pitch + (s.rows - 1) * s.row_pitch + s.row_bytes; }

// Shared allocations are recorded on their own, and the host cannot read a device's.
static bool wanted(Shape s) {
  if (!LOAD(control->data) || !s.address || !(s.row_bytes && s.rows && s.slices)) return false;
  MemoryKind kind = memory_kind(s.address);
  return kind == ORDINARY || kind == COARSE;
}

static void expect(Call *c, int role, Shape shape) {
  if (!c->command.blocking && !c->command.event) return;
  c->flags |= EXIT_TRANSFER;
  c->command.role = role, c->command.shape = shape;
}

void sends(Call *c, Shape shape) {
  if (!wanted(shape)) return;
  emit_contents(c->thread, ROLE_INPUT, 0, shape);
  if (!c->command.blocking && LOAD(closed_gates)) expect(c, ROLE_INPUT, shape);
}

void receives(Call *c, Shape shape) {
  if (wanted(shape)) expect(c, ROLE_OUTPUT, shape);
}

void copies(Call *c, word dst, word src, word size) {
  if (memory_kind(src) == ORDINARY) sends(c, linear(src, size));
  if (memory_kind(dst) == ORDINARY) receives(c, linear(dst, size));
}

void follow_transfer(Call *c, Queue *q, word event, bool visible) {
  Transfer *x = allocate(NULL, sizeof *x);
  *x = (Transfer){.event = event,
                  .token = c->token,
                  .role = c->command.role,
                  .shape = c->command.shape,
                  .gate = c->command.gate,
                  .visible = visible};
  x->is_map = c->command.kind == COMMAND_MAP;
  pthread_mutex_lock(&memory_lock);
  if ((x->previous = q->last_transfer)) x->previous->next = x;
  else STORE(q->first_transfer, x);
  q->last_transfer = x;
  STORE(q->transfers, x->serial = q->transfers + 1);
  ADD(unfinished, 1);
  pthread_mutex_unlock(&memory_lock);
}

// These go around a call that waits for all of a queue's earlier commands. Rusticl's events may still say
// otherwise once it has returned.
void awaiting(Call *c, word queue) {
  c->command.queue = find_queue(queue);
  c->command.transfers = c->command.queue ? LOAD(c->command.queue->transfers) : 0;
}

void awaited(Call *c) {
  if (c->command.transfers) STORE(c->command.queue->transfers_waited_for, c->command.transfers);
}

// A program that never learns of a read's end may have unmapped its destination since.
static void finish(Call *c, Transfer *x, bool delivered) {
  Shape s = x->shape;
  x->finished = true;
  if (x->role == ROLE_INPUT) emit_memory(c->thread, ROLE_FORGET, x->token, s);
  else if (delivered && probe(NULL, s.address, 1) && probe(NULL, s.address + span_of(s) - 1, 1))
    emit_contents(c->thread, ROLE_OUTPUT, x->token, s);
  else emit_memory(c->thread, ROLE_DROPPED, x->token, s);
}

static bool held_back(Transfer *x) {
  pthread_mutex_lock(&objects_lock);
  bool closed = gate_closed(x->gate);
  pthread_mutex_unlock(&objects_lock);
  return closed;
}

// Finishes a queue's transfers that have ended. With resend, it also copies again the source of each
// write that has not begun and may be about to.
static void poll_queue(Call *c, Queue *q, word ended_event, bool resend) {
  Transfer *dead = NULL;
  pthread_mutex_lock(&memory_lock);
  for (Transfer *x = q->first_transfer, *next; x; x = next) {
    x->pins++;
    pthread_mutex_unlock(&memory_lock);
    bool held = x->gate.serial && held_back(x);
    int32_t status = x->event == ended_event ? CL_COMPLETE : event_status(x->event);
    if (status > CL_COMPLETE && x->serial <= LOAD(q->transfers_waited_for)) status = CL_COMPLETE;
    pthread_mutex_lock(&memory_lock);
    if (!x->finished && status <= CL_COMPLETE) finish(c, x, status == CL_COMPLETE);
    if (!x->finished && resend && !held && x->role == ROLE_INPUT && status > CL_RUNNING)
      emit_contents(c->thread, ROLE_INPUT, x->token, x->shape);
    bool blocks_the_rest = status > CL_COMPLETE && !LOAD(q->out_of_order) && (held || !resend);
    next = blocks_the_rest ? NULL : x->next;
    if (--x->pins || !x->finished) continue;
    if (x->previous) x->previous->next = x->next;
    else STORE(q->first_transfer, x->next);
    *(x->next ? &x->next->previous : &q->last_transfer) = x->previous;
    x->next = dead, dead = x;
    ADD(unfinished, -1);
  }
  pthread_mutex_unlock(&memory_lock);

  for (Transfer *x; (x = dead); free(x)) {
    dead = x->next;
    pthread_mutex_lock(&objects_lock);
    if (x->visible) event_let_go(x->event);
    pthread_mutex_unlock(&objects_lock);
    DRIVER(clReleaseEvent, x->event);
  }
}

static void poll_all(Call *c, word ended_event, bool resend) {
  if (!LOAD(unfinished)) return;
  for (Queue *q = LOAD(all_queues); q; q = q->next)
    if (LOAD(q->first_transfer)) poll_queue(c, q, ended_event, resend);
}

void reveal_transfers(Call *c, word ended_event) { poll_all(c, ended_event, false); }

void resend_gated_writes(Call *c) { poll_all(c, 0, true); }

// Gives up on what is still to be delivered into memory that is going away. Needs memory_lock, and
// returns whether a map was among it.
static bool drop(Call *c, word address, word size) {
  bool any = false;
  for (Queue *q = LOAD(unfinished) ? LOAD(all_queues) : NULL; q; q = q->next)
    for (Transfer *x = q->first_transfer; x; x = x->next)
      if (!x->finished && x->role == ROLE_OUTPUT && x->shape.address - address < size)
        finish(c, x, false), any |= x->is_map;
  return any;
}

void drop_transfers(Call *c, word address, word size) {
  pthread_mutex_lock(&memory_lock);
  drop(c, address, size);
  pthread_mutex_unlock(&memory_lock);
}

static void add_mapping(Mapping *m) {
  pthread_mutex_lock(&memory_lock);
  word *first = table_slot(&mappings, m->shape.address);
  m->next = (Mapping *)*first;
  *first = (word)m;
  pthread_mutex_unlock(&memory_lock);
}

// What a map shows is recorded even if it is for writing only. The unmap stores the whole region, and
// would otherwise paper over a wrong result in the part that the program left alone.
void mapped(Call *c, word mem, word flags, Shape shape) {
  if (!wanted(shape)) return;
  if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION)) expect(c, ROLE_OUTPUT, shape);
  Mapping *m = allocate(NULL, sizeof *m);
  *m = (Mapping){NULL, mem, flags != CL_MAP_READ, shape};
  add_mapping(m);
}

// The pointer dies with the call, so this cannot wait to see whether the driver accepts it.
void unmapping(Call *c, word mem, word ptr) {
  reveal_transfers(c, 0);
  pthread_mutex_lock(&memory_lock);
  Mapping *m = (Mapping *)table_get(&mappings, ptr), *before = NULL;
  while (m && m->mem != mem) before = m, m = m->next;
  if ((c->command.mapping = m)) {
    if (before) before->next = m->next;
    else *table_slot(&mappings, ptr) = (word)m->next;
    // The program cannot have written through a map that has not ended.
    if (!drop(c, ptr, span_of(m->shape)) && m->writable && probe(NULL, ptr, 1))
      emit_contents(c->thread, ROLE_INPUT, 0, m->shape);
  }
  pthread_mutex_unlock(&memory_lock);
}

void unmapped(Call *c) {
  if (c->status && c->command.mapping) add_mapping(c->command.mapping);
  else free(c->command.mapping);
}
