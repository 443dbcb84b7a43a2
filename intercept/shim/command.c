// Follows commands to their end and records their times. It polls in batches, where the program waits
// anyway or has enqueued many: a callback per command costs some drivers more than the command.
#include "state.h"

enum {
  POLL_EVERY = 4096, // commands on one queue; asking about one that is running stalls NVIDIA's driver
  FEW = 64,          // an out-of-order queue this short is always searched to its end
};

typedef struct Followed {
  struct Followed *next;
  word event, class;
  uint32_t token, weight; // a weight of 0: not timed
  bool visible;           // the program has the event too
  bool watched;           // a callback will tell of its end
} Followed;

word outstanding;
static Followed *spare;
static uint32_t last_token;
static word watched_looks;

// What an event of the shim's own points to until the driver sets it. PoCL 7.1 writes through the event of an SVM copy
// even if it has refused the copy, and a program that asked for no event must not die of that.
static word no_event[64];

void commands_forget(void) { outstanding = 0, spare = NULL; }

// Adds what a command waits for by its place in its queue. Needs objects_lock.
static void join_queue(Command *m, bool waits_for_all) {
  m->gate = gate_join(m->gate, waits_for_all || !m->queue->out_of_order ? m->queue->any_gate : m->queue->barrier_gate);
}

// Makes later commands wait for what this one does.
static void pass_gate_on(Call *c) {
  Queue *q = c->command.queue;
  pthread_mutex_lock(&objects_lock);
  q->any_gate = gate_join(c->command.gate, q->any_gate);
  if (c->function == FN_clEnqueueBarrier || c->function == FN_clEnqueueBarrierWithWaitList ||
      c->function == FN_clEnqueueWaitForEvents)
    q->barrier_gate = gate_join(c->command.gate, q->barrier_gate);
  pthread_mutex_unlock(&objects_lock);
}

void command_prepare(Call *c, int kind, word queue, word blocking, word size, word num_events, word wait_list,
                     word *event) {
  Command *m = &c->command;
  m->kind = kind, m->blocking = blocking, m->queue_handle = queue, m->own_event = (word)no_event;
  m->gate = (Gate){0}, m->unsure = false;
  m->class = spread(m->class ^ size << 16) & ~SAMPLE_WEIGHT;
  awaiting(c, queue);
  if (LOAD(closed_gates)) {
    pthread_mutex_lock(&objects_lock);
    m->gate = wait_list_gate(c, num_events, wait_list);
    if (m->queue) join_queue(m, !num_events && kind == COMMAND_SYNC);
    if (!gate_closed(m->gate)) m->gate = (Gate){0};
    else if (kind == COMMAND_UNMAP || (!blocking && (kind == COMMAND_WRITE || kind == COMMAND_COPY)))
      unsure_call_begins(c);
    pthread_mutex_unlock(&objects_lock);
  }

  // clEnqueueMarker must fail without an event, so it gets none.
  bool given = event && *event, possible = given || (event && c->function != FN_clEnqueueMarker);
  bool moves_bytes = kind == COMMAND_READ || kind == COMMAND_WRITE || kind == COMMAND_MAP || kind == COMMAND_COPY;
  bool shares = kind != COMMAND_SYNC && LOAD(shared_allocations);
  bool needed = given || shares || (m->gate.serial && !m->queue) ||
                ((m->unsure || (moves_bytes && !blocking)) && LOAD(control->data));
  uint32_t timing =
      possible && (kind == COMMAND_BATCH || (m->queue && m->queue->profiling)) ? LOAD(control->timing) : TIMING_OFF;
  m->weight = timing == TIMING_OFF ? 0 : timing == TIMING_ALL || needed ? 1 : sample_weight(c->thread, m->class);
  m->followed = m->weight || shares;

  if (possible && !given && (needed || m->weight)) *event = (word)&m->own_event;
  m->event = event ? (word *)*event : NULL;
  if (m->weight) c->flags |= EXIT_TIMED;
  do c->token = __atomic_add_fetch(&last_token, 1, __ATOMIC_RELAXED);
  while (!c->token);
  if (m->followed) ADD(outstanding, 1);
  if (shares) shared_memory_submit(c);
}

static void record_times(Call *c, Followed *f, int32_t status, word end, word time) {
  word w[] = {[4] = end, f->class};
  for (int i = 0; i < (end ? 3 : 4) && !status; i++)
    status = DRIVER(clGetEventProfilingInfo, f->event, CL_PROFILING_COMMAND_QUEUED + i, sizeof(word), (word)&w[1 + i]);
  w[0] = (uint32_t)status | (word)f->token << 32;
  emit(c->thread, REC_TIMING, f->weight, time, w, COUNT(w), NO_SPANS);
}

// Takes the queue's whole list, so that no lock is held while the driver is asked, and puts back the rest.
static void harvest(Call *c, Queue *q, word ended_event, bool watch) {
  pthread_mutex_lock(&objects_lock);
  Followed *first = q->first, *last = q->last, *ended = NULL, *kept = NULL;
  bool ordered = !q->out_of_order, sweep = !ordered && (q->count <= FEW || q->count >= q->sweep_at);
  STORE(q->first, NULL);
  q->last = NULL;
  pthread_mutex_unlock(&objects_lock);
  if (!first) return;

  word time = now(), count = 0;
  bool any_visible = false;
  for (Followed **link = &first, *f; (f = *link);) {
    // A command has an end time only once it is complete, which saves asking for its status.
    word end = f->weight ? end_time(f->event) : 0;
    int32_t status = end || f->event == ended_event ? CL_COMPLETE : event_status(f->event);
    if (status > CL_COMPLETE) {
      Followed *awaited = ordered ? last : f;
      if (watch && !awaited->watched) awaited->watched = true, watch_end(awaited->event);
      if (ordered || (!sweep && !watch)) break;
      kept = f, link = &f->next;
      continue;
    }
    if (f->weight) record_times(c, f, status, end, time);
    if (!f->visible) DRIVER(clReleaseEvent, f->event);
    if (f == last) last = kept;
    *link = f->next, f->next = ended, ended = f;
    any_visible |= f->visible, count++;
  }

  // A hold is struck off before its event is released, since the address is free for reuse after that.
  if (any_visible) {
    pthread_mutex_lock(&objects_lock);
    for (Followed *f = ended; f; f = f->next)
      if (f->visible) event_let_go(f->event);
    pthread_mutex_unlock(&objects_lock);
    for (Followed *f = ended; f; f = f->next)
      if (f->visible) DRIVER(clReleaseEvent, f->event);
  }

  pthread_mutex_lock(&objects_lock);
  for (Followed *f; (f = ended);) ended = f->next, f->next = spare, spare = f;
  if (first) {
    if (!(last->next = q->first)) q->last = last;
    STORE(q->first, first);
  }
  q->count -= count;
  q->poll_at = q->count + POLL_EVERY;
  if (sweep) q->sweep_at = 2 * q->count;
  pthread_mutex_unlock(&objects_lock);
  ADD(outstanding, -count);
}

void reveal(Call *c, word ended_event) {
  reveal_transfers(c, ended_event);
  if (LOAD(outstanding))
    for (Queue *q = LOAD(all_queues); q; q = q->next)
      if (LOAD(q->first)) harvest(c, q, ended_event, false);
  shared_memory_settle(c);
}

// A callback finds nothing on a list that is being harvested, so whoever had the list looks again.
void reveal_watched(Call *c) {
  for (word done = 0, wanted = ADD(watched_looks, 1); done != wanted; wanted = LOAD(watched_looks)) {
    reveal(c, 0);
    done = wanted;
  }
}

// Held events keep contexts alive, and on some drivers memory objects. A program that waits for their
// destructor may make no more calls, so the commands that still run get a callback to let go of theirs.
void let_go_soon(Call *c, word mem) {
  if (!destructor_awaited(mem)) return let_go(c);
  for (Queue *q = LOAD(all_queues); q; q = q->next) harvest(c, q, 0, true);
  reveal_watched(c);
}

// Needs objects_lock. Returns whether the queue is due to be polled.
static bool follow(Call *c, Queue *q, word event, bool visible) {
  Followed *f = spare ? spare : allocate(sizeof *f);
  spare = f->next;
  *f = (Followed){NULL, event, c->command.class, c->token, c->command.weight, visible, false};
  if (q->last) q->last->next = f;
  else STORE(q->first, f);
  q->last = f;
  return ++q->count >= most(q->poll_at, POLL_EVERY);
}

// This comes after the call's exit is published, so that no thread records a command's end before that.
void command_enqueued(Call *c) {
  Command *m = &c->command;
  word event = m->event && !c->status && *m->event != (word)no_event ? *m->event : 0;
  bool due = false, transfer = !c->status && c->flags & EXIT_TRANSFER;
  if (m->followed && !event) ADD(outstanding, -1);
  if (event) {
    // The call that enqueues a command buffer need not name a queue.
    bool queue_unknown = !m->queue;
    if (queue_unknown)
      m->queue = add_queue(m->queue_handle ? m->queue_handle : ASK(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE));
    bool visible = m->event != &m->own_event, later = transfer && !m->blocking;
    int holds = m->followed + later;
    for (int have = !visible; have < holds; have++) DRIVER(clRetainEvent, event);
    if (!visible && !holds) DRIVER(clReleaseEvent, event);
    pthread_mutex_lock(&objects_lock);
    if (queue_unknown) join_queue(m, false);
    if (visible) event_given(event, m->queue->forced, holds, m->gate);
    if (m->followed) due = follow(c, m->queue, event, visible);
    pthread_mutex_unlock(&objects_lock);
    if (later) follow_transfer(c, m->queue, event, visible);
  }
  if (m->unsure) unsure_call_ends(c);
  if (m->gate.serial && m->queue && !c->status) pass_gate_on(c);
  if (m->blocking && transfer && m->queue && !LOAD(m->queue->out_of_order)) awaited(c);
  if (m->blocking) reveal(c, event);
  else if (due) harvest(c, m->queue, 0, false), reveal_transfers(c, 0);
  if (transfer && m->blocking) emit_contents(c->thread, ROLE_OUTPUT, c->token, m->destination);
}
