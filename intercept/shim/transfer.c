// Copies the host memory of transfers and maps at the moment when it is final and still the program's.
#include "state.h"

#include <unistd.h>

typedef struct Mapping {
  struct Mapping *next; // at the same address
  word mem;
  uint32_t token; // of the map
  bool writable;
  Shape shape;
} Mapping;

// A Transfer is a command that has not ended, and either delivers bytes or is held back by a user event.
typedef struct Transfer {
  Key key; // where it delivers, and its token
  struct Transfer *previous, *next;
  Tree *tree; // that it is in, if any
  Queue *queue;
  word event, serial;
  uint32_t token;
  int kind;
  Shape source, destination;
  Gate gate;
  word newest_gate;
  Mapping mapping; // that an unmap ends
  bool visible, finished;
  int pins; // threads that are asking the driver about it
} Transfer;

static word unfinished, unsure_begun, unsure_ended;
static Table mappings;
static word mapping_count;
// The transfers that are still to deliver: maps, and reads into memory that an unmap or a free could take away.
static Tree maps, reads;
static Transfer *spare;
// An out-of-order queue is searched to its end at every wait. So the transfers that a user event holds
// back there are listed under that event instead, until it is set.
static Table parked;

void transfers_forget(void) {
  unfinished = unsure_begun = unsure_ended = 0;
  mappings = parked = (Table){0};
  reads = maps = (Tree){0};
  mapping_count = 0, spare = NULL;
}

static word span_of(Shape s) { return (s.slices - 1) * s.slice_pitch + (s.rows - 1) * s.row_pitch + s.row_bytes; }

// Shared allocations are recorded on their own, and the host cannot read a device's.
static bool wanted(Shape s) {
  if (!LOAD(control->data) || !s.address || !(s.row_bytes && s.rows && s.slices)) return false;
  MemoryKind kind = memory_kind(s.address);
  return kind == ORDINARY || kind == COARSE;
}

// Sets the command's source or destination.
static void expect(Call *c, Shape *which, Shape shape) {
  if (!c->command.blocking && !c->command.event) return;
  if (!(c->flags & EXIT_TRANSFER)) c->command.source = c->command.destination = (Shape){0};
  c->flags |= EXIT_TRANSFER;
  *which = shape;
}

void sends(Call *c, Shape shape) {
  if (!wanted(shape)) return;
  emit_contents(c->thread, ROLE_INPUT, 0, shape);
  if (c->command.unsure) expect(c, &c->command.source, shape);
}

void receives(Call *c, Shape shape) {
  if (wanted(shape)) expect(c, &c->command.destination, shape);
}

void copies(Call *c, word dst, word src, word size) {
  if (memory_kind(src) == ORDINARY) sends(c, linear(src, size));
  if (memory_kind(dst) == ORDINARY) receives(c, linear(dst, size));
}

static bool held_back(Gate gate) {
  if (!gate.serial) return false;
  pthread_mutex_lock(&objects_lock);
  bool closed = gate_closed(gate);
  pthread_mutex_unlock(&objects_lock);
  return closed;
}

static Tree *tree_for(Command *m) {
  if (!m->destination.address) return NULL;
  if (m->kind == COMMAND_MAP) return &maps;
  return LOAD(mapping_count) || memory_kind(m->destination.address) != ORDINARY ? &reads : NULL;
}

// Needs memory_lock.
static void enlist(Transfer *x) {
  Queue *q = x->queue;
  x->next = NULL;
  if ((x->previous = q->last_transfer)) x->previous->next = x;
  else STORE(q->first_transfer, x);
  q->last_transfer = x;
}

static void unpark(word gate_event) {
  pthread_mutex_lock(&memory_lock);
  Transfer *x = (Transfer *)table_get(&parked, gate_event), *oldest = NULL, *next;
  if (x) *table_slot(&parked, gate_event) = 0;
  for (; x; x = next) next = x->next, x->next = oldest, oldest = x;
  for (x = oldest; x; x = next) next = x->next, enlist(x);
  pthread_mutex_unlock(&memory_lock);
}

void follow_transfer(Call *c, Queue *q, word event, bool visible) {
  Gate gate = c->command.gate;
  bool park = gate.serial && LOAD(q->out_of_order);
  Tree *tree = tree_for(&c->command);
  pthread_mutex_lock(&memory_lock);
  Transfer *x = spare ? spare : allocate(sizeof *x);
  spare = x->next;
  *x = (Transfer){.key = {c->command.destination.address, c->token},
                  .tree = tree,
                  .queue = q,
                  .event = event,
                  .token = c->token,
                  .kind = c->command.kind,
                  .source = c->command.source,
                  .destination = c->command.destination,
                  .newest_gate = c->command.newest_gate,
                  .gate = gate,
                  .visible = visible};
  if (x->kind == COMMAND_UNMAP) x->mapping = *c->command.mapping;
  if (park) {
    word *newest = table_slot(&parked, gate.event);
    x->next = (Transfer *)*newest, *newest = (word)x;
  } else {
    enlist(x);
  }
  if (tree) tree_add(tree, &x->key);
  STORE(q->transfers, x->serial = q->transfers + 1);
  ADD(q->unfinished_transfers, 1);
  ADD(unfinished, 1);
  pthread_mutex_unlock(&memory_lock);
  if (park && !held_back(gate)) unpark(gate.event); // another thread has set it meanwhile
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

// Small transfers often end on one page, which is asked about once.
static bool page_there(Call *c, word address) {
  word page = address >> PAGE_BITS;
  if (page != c->page_seen && !probe(NULL, address, 1)) return false;
  return c->page_seen = page, true;
}

static bool still_there(Call *c, Shape s) {
  return page_there(c, s.address) && page_there(c, s.address + span_of(s) - 1);
}

// A program that never learns of a read's end may have unmapped its destination since.
static void finish(Call *c, Transfer *x, bool delivered) {
  Shape s = x->destination;
  x->finished = true;
  if (!s.address) return emit_memory(c->thread, ROLE_FORGET, x->token, s);
  if (x->tree) tree_remove(x->tree, &x->key);
  if (delivered && still_there(c, s)) emit_contents(c->thread, ROLE_OUTPUT, x->token, s);
  else emit_memory(c->thread, ROLE_DROPPED, x->token, s);
}

// Gives up on what is still to be delivered into memory that is going away. Needs memory_lock.
static void drop(Call *c, Tree *tree, word address, word size) {
  for (Transfer *x; (x = tree_from(tree, address, 0)) && x->destination.address - address < size;) finish(c, x, false);
}

void drop_transfers(Call *c, word address, word size) { drop(c, &reads, address, size), drop(c, &maps, address, size); }

// Returns the command that makes a mapping, unless that has ended. Needs memory_lock.
static Transfer *map_under_way(const Mapping *m) {
  Transfer *x = tree_from(&maps, m->shape.address, m->token);
  return x && x->token == m->token ? x : NULL;
}

// The program cannot have written through a map that has not ended. Needs memory_lock.
static void copy_mapping(Call *c, const Mapping *m, uint32_t token) {
  if (m->writable && !map_under_way(m) && still_there(c, m->shape))
    emit_contents(c->thread, ROLE_INPUT, token, m->shape);
}

static void drop_map(Call *c, const Mapping *m) {
  Transfer *map = map_under_way(m);
  if (map) finish(c, map, false);
}

// Copies again what a command will send, now that its own gate is open or opening. Needs memory_lock.
static void resend(Call *c, Transfer *x, int32_t status) {
  if (x->kind != COMMAND_UNMAP) {
    if (status > CL_RUNNING) emit_contents(c->thread, ROLE_INPUT, x->token, x->source);
    return;
  }
  // This is the last moment at which an unmap is sure to be held back, and so its pointer to be alive.
  copy_mapping(c, &x->mapping, x->token);
  drop_map(c, &x->mapping);
  finish(c, x, false);
}

static void let_go_of(Transfer *dead) {
  pthread_mutex_lock(&objects_lock);
  for (Transfer *x = dead; x; x = x->next)
    if (x->visible) event_let_go(x->event);
  pthread_mutex_unlock(&objects_lock);
  for (Transfer *x = dead; x; x = x->next) DRIVER(clReleaseEvent, x->event);
  pthread_mutex_lock(&memory_lock);
  for (Transfer *x; (x = dead);) dead = x->next, x->next = spare, spare = x;
  pthread_mutex_unlock(&memory_lock);
}

// Finishes a queue's transfers that have ended. Given the serial number of a gate that is opening, it also
// resends each write or unmap that has not begun and may be about to.
static void poll_queue(Call *c, Queue *q, word ended_event, word opening) {
  Transfer *dead = NULL;
  pthread_mutex_lock(&memory_lock);
  for (Transfer *x = q->first_transfer, *next; x; x = next) {
    x->pins++;
    pthread_mutex_unlock(&memory_lock);
    bool held = held_back(x->gate);
    int32_t status = x->event == ended_event ? CL_COMPLETE : event_status(x->event);
    if (status > CL_COMPLETE && x->serial <= LOAD(q->transfers_waited_for)) status = CL_COMPLETE;
    pthread_mutex_lock(&memory_lock);
    if (!x->finished && status <= CL_COMPLETE) finish(c, x, status == CL_COMPLETE);
    if (!x->finished && opening && !held && x->source.address && opening <= x->newest_gate) resend(c, x, status);
    bool blocks_the_rest = status > CL_COMPLETE && !LOAD(q->out_of_order) && (held || !opening);
    next = blocks_the_rest ? NULL : x->next;
    if (--x->pins || !x->finished) continue;
    if (x->previous) x->previous->next = x->next;
    else STORE(q->first_transfer, x->next);
    *(x->next ? &x->next->previous : &q->last_transfer) = x->previous;
    x->next = dead, dead = x;
    ADD(q->unfinished_transfers, -1);
    ADD(unfinished, -1);
  }
  pthread_mutex_unlock(&memory_lock);

  if (dead) let_go_of(dead);
}

static void poll_all(Call *c, word ended_event, word opening) {
  if (!LOAD(unfinished)) return;
  for (Queue *q = LOAD(all_queues); q; q = q->next)
    if (LOAD(q->first_transfer)) poll_queue(c, q, ended_event, opening);
}

void reveal_transfers(Call *c, word ended_event) { poll_all(c, ended_event, 0); }

// Needs objects_lock, so that a thread which opens a gate afterwards sees the call.
void unsure_call_begins(Call *c) {
  c->command.unsure = true, c->command.newest_gate = gate_serial;
  c->thread->unsure_calls++, ADD(unsure_begun, 1);
}

void unsure_call_ends(Call *c) { c->thread->unsure_calls--, ADD(unsure_ended, 1); }

// Another thread may have copied a source too early and not yet listed its transfer. The wait for it is
// limited, because it may need a lock of the driver's under which this thread runs a callback.
void resend_gated_writes(Call *c, Gate gate) {
  word others = LOAD(unsure_begun) - c->thread->unsure_calls;
  for (int naps = 0; LOAD(unsure_ended) < others && naps < 10000; naps++) usleep(50);
  unpark(gate.event);
  poll_all(c, 0, gate.serial);
}

static void add_mapping(Mapping *m) {
  pthread_mutex_lock(&memory_lock);
  word *first = table_slot(&mappings, m->shape.address);
  m->next = (Mapping *)*first;
  *first = (word)m;
  ADD(mapping_count, 1);
  pthread_mutex_unlock(&memory_lock);
}

// What a map shows is recorded even if it is for writing only. The unmap stores the whole region, and
// would otherwise paper over a wrong result in the part that the program left alone.
void mapped(Call *c, word mem, word flags, Shape shape) {
  if (!wanted(shape)) return;
  if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION)) expect(c, &c->command.destination, shape);
  Mapping *m = allocate(sizeof *m);
  *m = (Mapping){NULL, mem, c->token, flags != CL_MAP_READ, shape};
  add_mapping(m);
}

// The pointer may die with the call, so this cannot wait to see whether the driver accepts it. If a user
// event holds the unmap back, the program can go on using the pointer until it sets that.
void unmapping(Call *c, word mem, word ptr) {
  reveal_transfers(c, 0);
  pthread_mutex_lock(&memory_lock);
  Mapping *m = (Mapping *)table_get(&mappings, ptr), *before = NULL;
  while (m && m->mem != mem) before = m, m = m->next;
  if ((c->command.mapping = m)) {
    if (before) before->next = m->next;
    else *table_slot(&mappings, ptr) = (word)m->next;
    ADD(mapping_count, -1);
    drop(c, &reads, ptr, span_of(m->shape));
    copy_mapping(c, m, 0);
    if (c->command.unsure) expect(c, &c->command.source, m->shape);
    else drop_map(c, m);
  }
  pthread_mutex_unlock(&memory_lock);
}

void unmapped(Call *c) {
  if (c->status && c->command.mapping) add_mapping(c->command.mapping);
  else free(c->command.mapping);
}
