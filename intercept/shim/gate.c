// Works out which commands the user events that are not yet set hold back. Until the last of those is set, the
// program is free to change what such a command will send, and the command cannot end.
//
// Each of those events is a node, and so is each join of two nodes that one command waits for. A node is used
// again once it is open; the serial number in a Gate tells whether it is still the same.
#include "state.h"

typedef struct Link {
  struct Link *next;
  struct GateNode *join;
} Link;

typedef struct GateNode {
  word serial;     // 0 once open
  word user_event; // 0 for a join
  int closed;      // the nodes that it waits for and that have not been passed through, or 1 for a user event
  word parents[2]; // the serial numbers of a join's
  Link links[2];   // by which they list it
  Link *joins;
  Held *held;
  struct GateNode *next; // spare, or to be passed through
} Node;

static Node *spare;
static word last_serial;
word closed_gates;

static Node *new_node(word user_event, int closed) {
  Node *n = spare ? spare : allocate(sizeof *n);
  spare = n->next;
  *n = (Node){.serial = ++last_serial, .user_event = user_event, .closed = closed};
  return n;
}

static void let_go_of(Node *n) {
  if (!--n->closed) n->next = spare, spare = n;
}

Gate gate_for_user_event(word event) {
  Node *n = new_node(event, 1);
  ADD(closed_gates, 1);
  return (Gate){n, n->serial};
}

bool gate_closed(Gate gate) { return gate.serial && gate.node->serial == gate.serial; }

static bool includes(Gate a, Gate b) {
  return !gate_closed(b) || a.serial == b.serial ||
         (gate_closed(a) && (a.node->parents[0] == b.serial || a.node->parents[1] == b.serial));
}

Gate gate_join(Gate a, Gate b) {
  if (includes(a, b)) return a;
  if (!gate_closed(a) || includes(b, a)) return b;
  Node *join = new_node(0, 2);
  for (int i = 0; i < 2; i++) {
    Node *parent = (i ? b : a).node;
    join->parents[i] = parent->serial;
    join->links[i] = (Link){parent->joins, join};
    parent->joins = &join->links[i];
  }
  return (Gate){join, join->serial};
}

void gate_hold(Call *c, Held *held) {
  Gate gate = c->command.gate;
  pthread_mutex_lock(&objects_lock);
  bool closed = gate_closed(gate);
  if (closed) held->next = gate.node->held, gate.node->held = held;
  pthread_mutex_unlock(&objects_lock);
  if (!closed) held->release(c, held->owner); // another thread is opening it
}

// An error ends the commands behind an event at once, whatever else they wait for.
Opening gate_open(Gate gate, word event, bool error) {
  Opening opening = {.opened = gate_closed(gate) && gate.node->user_event == event};
  if (!opening.opened) return opening;
  ADD(closed_gates, -1);
  gate.node->serial = 0;
  for (Node *todo = gate.node, *n; (n = todo); let_go_of(n)) {
    todo = n->next;
    opening.early |= n->closed > 1;
    for (Held *h; (h = n->held);) n->held = h->next, h->next = opening.held, opening.held = h;
    for (Link *link; (link = n->joins);) {
      Node *join = link->join;
      n->joins = link->next;
      if (join->serial && (error || join->closed == 1)) join->serial = 0, join->next = todo, todo = join;
      else let_go_of(join);
    }
  }
  return opening;
}
