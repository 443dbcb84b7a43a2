// The events that the program can see: hides the shim's references to them and the times that it did
// not ask for, and follows user events.
#include "state.h"

// The value for an event. It is kept by event, not by queue, because an event can outlive its queue.
// The serial number is that of the gate that it is, or that its command waits behind.
enum { HIDE_TIMES = 1, ONE_HOLD = 2, HOLDS = 0xfe, SERIAL_SHIFT = 8 };

static Table events;
static Table gate_nodes; // the rest of that gate

// Rusticl keeps an event locked during its callbacks.
int32_t event_status(word event) {
  if (event == self.notice.event) return self.notice.status;
  int32_t status,
      failure = DRIVER(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, (word)&status);
  return failure ? failure : status;
}

// Some drivers have no clock, and answer with numbers up to this even before a command has run.
enum { SMALL_CONSTANTS = 16 };

word end_time(word event) {
  word end = ASK(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
  return end > SMALL_CONSTANTS ? end : 0;
}

void event_given(word event, bool hide_times, int holds, Gate gate) {
  if (gate_closed(gate)) *table_slot(&gate_nodes, event) = (word)gate.node;
  else gate.serial = 0;
  *table_slot(&events, event) = hide_times | holds * ONE_HOLD | gate.serial << SERIAL_SHIFT;
}

void event_let_go(word event) { *table_slot(&events, event) -= ONE_HOLD; }

static word event_state(word event) {
  pthread_mutex_lock(&objects_lock);
  word state = table_get(&events, event);
  pthread_mutex_unlock(&objects_lock);
  return state;
}

word event_time(Call *c, word event, word name, word size, word value, word size_ret) {
  // A driver that answers with small constants does so on any queue.
  word end = event_state(event) & HIDE_TIMES ? ASK(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) : 1;
  if (!end || end > SMALL_CONSTANTS) return CL_PROFILING_INFO_NOT_AVAILABLE;
  return ((word(*)(word, word, word, word, word))c->fn)(event, name, size, value, size_ret);
}

void hide_event_references(Call *c UNUSED, word event, word name, word value) {
  if (name == CL_EVENT_REFERENCE_COUNT && value) *(uint32_t *)value -= (event_state(event) & HOLDS) / ONE_HOLD;
}

// A command that has only been submitted already shows that those it waited for have ended.
void status_seen(Call *c, word event, word name, word value) {
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && value && *(int32_t *)value < CL_QUEUED)
    reveal(c, *(int32_t *)value == CL_COMPLETE ? event : 0);
}

void time_seen(Call *c) { reveal(c, 0); }

void gate_made(Call *c) {
  pthread_mutex_lock(&objects_lock);
  event_given(c->result, false, 0, gate_for_user_event(c->result));
  pthread_mutex_unlock(&objects_lock);
}

static Gate gate_of(word event) {
  return (Gate){(struct GateNode *)table_get(&gate_nodes, event), table_get(&events, event) >> SERIAL_SHIFT};
}

Gate wait_list_gate(Call *c, word num_events, word wait_list) {
  Gate all = {0};
  if (array_span(c, wait_list, num_events, sizeof(word)).size == SPAN_UNREAD) return all;
  for (word i = 0; i < num_events; i++) all = gate_join(all, gate_of(load(wait_list + i * sizeof(word))));
  return all;
}

// Until now the program was free to change what the commands behind this event will read.
void gate_opening(Call *c, word event, word status) {
  if ((int32_t)status > CL_COMPLETE) return;
  pthread_mutex_lock(&objects_lock);
  Opening opening = gate_open(gate_of(event), event, (int32_t)status < 0);
  pthread_mutex_unlock(&objects_lock);
  if (!opening.opened) return;
  await_unsure_calls(c);
  if (LOAD(outstanding)) shared_memory_submit(c);
  bool any_sends = false;
  for (Held *h = opening.held, *next; h; h = next) {
    next = h->next, any_sends |= h->sends;
    h->release(c, h->owner);
  }
  if (opening.early && any_sends)
    emit_note(c->thread, NOTE_APPROXIMATE,
              "a user event was set to an error while transfers waited for another one too; if the driver still ran "
              "them, the trace may lack what they sent");
}
