// The writer's side of a ring, apart from the usual path in call.h.
#include "call.h"

enum { MAX_PIECE = 64 << 10 };

static word quarter(Thread *t) { return (t->mask + 1) / 4; }

// Returns once the recorder has consumed the first bytes of the ring, or will never do so.
static word await_tail(Thread *t, word wanted) {
  for (;;) {
    word tail = LOAD(t->ring->tail);
    if ((int64_t)(tail - wanted) >= 0) return tail;
    if (recorder_gone()) return t->head;
    __atomic_store_n(&t->ring->waiting, 1, __ATOMIC_SEQ_CST);
    wake_recorder();
    if (__atomic_load_n(&t->ring->tail, __ATOMIC_SEQ_CST) == tail) futex_wait_briefly(&t->ring->waiting, 1);
  }
}

void ring_drain(Thread *t) { await_tail(t, t->head); }

// Runs when a ring is full or at its end, and after each quarter to let the recorder sleep in between.
COLD word *ring_make_room(Thread *t, word size) {
  if (size > quarter(t) + sizeof(word)) return t->oversized = allocate(size);
  word capacity = t->mask + 1, left = capacity - (t->head & t->mask), pad = size > left ? left : 0;
  word tail = await_tail(t, t->head + pad + size - capacity);
  if (pad) {
    *(word *)(t->base + (t->head & t->mask)) = header(pad, REC_PAD, 0);
    ring_publish(t, pad);
  }
  if (t->head - tail >= quarter(t) / 2) wake_recorder();
  t->limit = least(least(tail + capacity, (t->head | t->mask) + 1), t->head + quarter(t));
  return (word *)(t->base + (t->head & t->mask));
}

// Sends the bytes of a shape, without the padding, in records that fit.
static void send_pieces(Thread *t, int kind, Shape s) {
  if (s.row_pitch == s.row_bytes) s.row_bytes *= s.rows, s.rows = 1;
  word left = s.row_bytes * s.rows * s.slices, row = 0, column = 0;
  while (left) {
    word bytes = least(left, least(quarter(t), MAX_PIECE)), size = sizeof(word) + (bytes + 7) / 8 * 8;
    word *record = ring_reserve(t, size);
    record[0] = header(size, kind, bytes);
    for (word done = 0, n; done < bytes; done += n) {
      word from = s.address + row / s.rows * s.slice_pitch + row % s.rows * s.row_pitch + column;
      n = least(bytes - done, s.row_bytes - column);
      memcpy((char *)(record + 1) + done, (const void *)from, n);
      if ((column += n) == s.row_bytes) column = 0, row++;
    }
    ring_publish(t, size);
    left -= bytes;
  }
}

COLD void ring_send_oversized(Thread *t, word size) {
  word *record = t->oversized;
  t->oversized = NULL;
  send_pieces(t, REC_PART, linear((word)record, size));
  free(record);
}

void emit_bytes(Thread *t, Shape shape) { send_pieces(t, REC_BULK, shape); }

void emit_text(Thread *t, word address, word size) { send_pieces(t, REC_TEXT, linear(address, size)); }

void emit_memory(Thread *t, int role, uint32_t token, Shape s) {
  const word words[] = {token, s.address, s.row_bytes, s.rows, s.slices, s.row_pitch, s.slice_pitch};
  emit(t, REC_MEMORY, role, 0, words, COUNT(words), NO_SPANS);
}

void emit_contents(Thread *t, int role, uint32_t token, Shape shape) {
  emit_bytes(t, shape);
  emit_memory(t, role, token, shape);
}

void emit_fact(Thread *t, word object, word device, word name, Span value) {
  emit(t, REC_FACT, name, 0, (const word[]){object, device}, 2, &value, 1);
}

void emit_note(Thread *t, int level, const char *text) {
  emit(t, REC_NOTE, level, 0, NULL, 0, &(Span){(word)text, strlen(text)}, 1);
}
