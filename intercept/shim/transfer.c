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
  Key key;                          // where it delivers, and its token
  Tree *tree;                       // that it is in, if any
  struct Transfer *previous, *next; // in its queue's list
  Held held;
  Queue *queue;
  word event, serial;
  int kind;
  Shape source, destination;
  Mapping mapping; // that an unmap ends
  bool visible, finished;
  // An out-of-order queue's list is searched to its end at every wait, so a transfer joins it only once it can run.
  bool listed;
  int pins; // threads that are asking the driver about it, and a gate that holds it
} Transfer;

static word unfinished, unsure_begun, unsure_ended, mapping_count;
static Table mappings;
// The transfers that are still to deliver: maps, and reads into memory that an unmap or a free could take away.
static Tree maps, reads;
static Transfer *spare;

void transfers_forget(void) {
  unfinished = unsure_begun = unsure_ended = mapping_count = 0;
  mappings = (Table){0};
  reads = maps = (Tree){0};
  spare = NULL;
}

static uint32_t token_of(Transfer *x) { return x->key.serial; }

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
  if (!s.address) return emit_memory(c->thread, ROLE_FORGET, token_of(x), s);
  if (x->tree) tree_remove(x->tree, &x->key);
  if (delivered && still_there(c, s)) emit_contents(c->thread, ROLE_OUTPUT, token_of(x), s);
  else emit_memory(c->thread, ROLE_DROPPED, token_of(x), s);
}

// Gives up on what is still to be delivered into memory that is going away. Needs memory_lock.
static void drop(Call *c, Tree *tree, word address, word size) {
  for (Transfer *x; (x = tree_from(tree, address, 0)) && x->destination.address - address < size;) finish(c, x, false);
}

void drop_transfers(Call *c, word address, word size) { drop(c, &reads, address, size), drop(c, &maps, address, size); }

// Returns the command that makes a mapping, unless that has ended. Needs memory_lock.
static Transfer *map_under_way(const Mapping *m) {
  Transfer *x = tree_from(&maps, m->shape.address, m->token);
  return x && token_of(x) == m->token ? x : NULL;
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

// Copies again what a command will send. Needs memory_lock.
static void resend(Call *c, Transfer *x) {
  if (x->kind != COMMAND_UNMAP) return emit_contents(c->thread, ROLE_INPUT, token_of(x), x->source);
  // This is the last moment at which an unmap is sure to be held back, and so its pointer to be alive.
  copy_mapping(c, &x->mapping, token_of(x));
  drop_map(c, &x->mapping);
  finish(c, x, false);
}

// Needs memory_lock.
static void enlist(Transfer *x) {
  Queue *q = x->queue;
  x->listed = true;
  if ((x->previous = q->last_transfer)) x->previous->next = x;
  else STORE(q->first_transfer, x);
  q->last_transfer = x;
}

// Takes a transfer back from its gate, which is about to open.
static void release(Call *c, void *transfer) {
  Transfer *x = transfer;
  // A failure further up may have ended the command, and the program may then have freed its source.
  bool sends = x->source.address && event_status(x->event) > CL_RUNNING;
  pthread_mutex_lock(&memory_lock);
  if (sends && !x->finished) resend(c, x);
  if (!x->listed) enlist(x);
  x->pins--;
  pthread_mutex_unlock(&memory_lock);
}

// Most programs neither map nor allocate, and are spared the cost of a tree for their reads.
static Tree *tree_for(Command *m) {
  if (!m->destination.address) return NULL;
  if (m->kind == COMMAND_MAP) return &maps;
  return LOAD(mapping_count) || memory_kind(m->destination.address) != ORDINARY ? &reads : NULL;
}

void follow_transfer(Call *c, Queue *q, word event, bool visible) {
  Command *m = &c->command;
  Tree *tree = tree_for(m);
  bool gated = m->gate.serial;
  pthread_mutex_lock(&memory_lock);
  Transfer *x = spare ? spare : allocate(sizeof *x);
  spare = x->next;
  *x = (Transfer){.key = {m->destination.address, c->token},
                  .tree = tree,
                  .held = {NULL, release, x, m->source.address != 0},
                  .queue = q,
                  .event = event,
                  .kind = m->kind,
                  .source = m->source,
                  .destination = m->destination,
                  .visible = visible,
                  .pins = gated};
  if (x->kind == COMMAND_UNMAP) x->mapping = *m->mapping;
  if (!gated || !LOAD(q->out_of_order)) enlist(x);
  if (tree) tree_add(tree, &x->key);
  STORE(q->transfers, x->serial = q->transfers + 1);
  ADD(q->unfinished_transfers, 1);
  ADD(unfinished, 1);
  pthread_mutex_unlock(&memory_lock);
  if (gated) gate_hold(c, &x->held);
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

// Finishes a queue's transfers that have ended.
static void poll_queue(Call *c, Queue *q, word ended_event) {
  Transfer *dead = NULL;
  pthread_mutex_lock(&memory_lock);
  for (Transfer *x = q->first_transfer, *next; x; x = next) {
    x->pins++;
    pthread_mutex_unlock(&memory_lock);
    int32_t status = x->event == ended_event ? CL_COMPLETE : event_status(x->event);
    if (status > CL_COMPLETE && x->serial <= LOAD(q->transfers_waited_for)) status = CL_COMPLETE;
    pthread_mutex_lock(&memory_lock);
    if (!x->finished && status <= CL_COMPLETE) finish(c, x, status == CL_COMPLETE);
    next = status > CL_COMPLETE && !LOAD(q->out_of_order) ? NULL : x->next;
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

void reveal_transfers(Call *c, word ended_event) {
  if (!LOAD(unfinished)) return;
  for (Queue *q = LOAD(all_queues); q; q = q->next)
    if (LOAD(q->first_transfer)) poll_queue(c, q, ended_event);
}

// Needs objects_lock, so that a thread which opens a gate afterwards sees the call.
void unsure_call_begins(Call *c) { c->command.unsure = true, c->thread->unsure_calls++, ADD(unsure_begun, 1); }

void unsure_call_ends(Call *c) { c->thread->unsure_calls--, ADD(unsure_ended, 1); }

// Another thread may have copied a source too early and not yet listed its transfer. The wait for it is
// limited, because it may need a lock of the driver's under which this thread runs a callback.
void await_unsure_calls(Call *c) {
  word others = LOAD(unsure_begun) - c->thread->unsure_calls;
  for (int naps = 0; LOAD(unsure_ended) < others && naps < 10000; naps++) usleep(50);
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
