// What the hooks know of the program's objects, and share among themselves.
#pragma once
#include "hooks.h"

// objects_lock guards the tables and each queue's list of commands. memory_lock guards transfers,
// mappings and allocations, and is held while their bytes are copied: a thread that has learnt that a
// read is done must not return, and free its buffer, while another still copies it. Neither is taken
// while holding the other.
extern pthread_mutex_t objects_lock, memory_lock;

// queue.c

enum { MAX_QUEUE_PROPERTIES = 64 };

// A Queue is never freed. A new queue at the same address takes it over.
typedef struct Queue {
  struct Queue *next;
  word device;
  bool profiling; // as the driver sees it
  bool forced;    // profiling is on though the program did not ask
  bool out_of_order;
  Gate any_gate, barrier_gate; // of all its commands so far, and of its barriers
  // How the program made it, if the shim changed its property list.
  word (*create)(word, word, word, word);
  bool has_list;
  word context, asked[MAX_QUEUE_PROPERTIES];

  struct Followed *first, *last;
  word count, poll_at, sweep_at;
  struct Transfer *first_transfer, *last_transfer;
  word transfers, transfers_waited_for, unfinished_transfers; // counts
} Queue;

extern Queue *all_queues;
Queue *find_queue(word handle);
Queue *add_queue(word handle);
void queues_forget(void);

// gate.c. All but the last need objects_lock.

// Held is work that is due just before a gate opens.
typedef struct Held {
  struct Held *next;
  void (*release)(Call *c, void *owner);
  void *owner;
  bool sends;
} Held;

typedef struct {
  bool opened; // false if the event is not a user event, or was set before
  bool early;  // an error has opened a gate that another user event still keeps closed
  Held *held;
} Opening;

extern word closed_gates; // user events
Gate gate_for_user_event(word event);
bool gate_closed(Gate gate);
Gate gate_join(Gate a, Gate b);
Opening gate_open(Gate gate, word event, bool error);
void gate_hold(Call *c, Held *held); // behind the gate of the call's command

// event.c. All but the first two need objects_lock.

int32_t event_status(word event);
word end_time(word event);
void event_given(word event, bool hide_times, int holds, Gate gate);
void event_let_go(word event);
Gate wait_list_gate(Call *c, word num_events, word wait_list);

// command.c

extern word outstanding;
void commands_forget(void);
void reveal_watched(Call *c);

// callback.c

bool destructor_awaited(word mem);
void watch_end(word event);

// sample.c

uint32_t sample_weight(Thread *t, word class);

// transfer.c

void follow_transfer(Call *c, Queue *q, word event, bool visible);
void reveal_transfers(Call *c, word ended_event);
void unsure_call_begins(Call *c);
void unsure_call_ends(Call *c);
void await_unsure_calls(Call *c);
void drop_transfers(Call *c, word address, word size); // needs memory_lock
void transfers_forget(void);

// svm.c

extern word shared_allocations;
MemoryKind memory_kind(word address);
void shared_memory_submit(Call *c);
void shared_memory_settle(Call *c);
void allocations_forget(void);

// pages.c

bool pages_watch(word address, word size);
void pages_unwatch(word address, word size);
bool pages_written(word start, word end, void (*visit)(void *, word start, word end), void *context);
void pages_forget(void);
