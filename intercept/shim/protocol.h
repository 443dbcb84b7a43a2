// The shared memory between the shim and the recorder. Both halves are built from this file, and they
// check that at first contact, so it may change freely.
//
// The memory is a Control followed by rings. A ring has one writer, a thread of the program, and one
// reader. Invariants:
//
//  1. A record is whole before head moves past it, so a kill at any moment leaves only whole records.
//  2. A record that another thread could depend on is published before that thread can know of it:
//     an entry before the driver is called, an exit before the call returns. The recorder can then
//     merge rings by time without ever waiting for a thread that was preempted.
//  3. A writer waits for room rather than drop a record, unless the recorder is gone.
#pragma once
#include <pthread.h>
#include <stdint.h>
#include <time.h>

enum {
  // Rings get smaller as threads get more, which bounds the memory. A thread that ends hands its on.
  LARGE_RINGS = 9,
  MEDIUM_RINGS = 12,
  MAX_RINGS = 4096,
  LARGE_RING = 4 << 20,
  MEDIUM_RING = 1 << 20,
  SMALL_RING = 64 << 10,
};

typedef struct {
  uint64_t head; // bytes ever published
  uint8_t apart[120];
  uint64_t tail;    // bytes ever consumed
  uint32_t waiting; // futex: the writer waits for tail to move
  uint64_t rule;    // the answer to the last REC_UNWIND
  uint8_t after[104];
} Ring;

enum { TIMING_ALL, TIMING_SAMPLED, TIMING_OFF };
// Commands are sampled by class, a hash whose lowest byte is zero and whose highest bits are its slot. A slot's
// plan is a class with, in that byte, how many of its commands one timed command is to stand for.
enum { SAMPLE_SLOT_SHIFT = 52, SAMPLE_SLOTS = 1 << (64 - SAMPLE_SLOT_SHIFT), SAMPLE_WEIGHT = 0xff };

enum { RECORDING, EXITING, CLOSED };

typedef struct {
  pthread_mutex_t alive; // robust, and held by the recorder
  uint32_t state;        // futex
  uint32_t sleeping;     // futex: the recorder waits for work
  uint32_t rings_used;
  uint32_t rings_possible, small_rings; // under a limit on file sizes there are fewer, and all may be small
  uint32_t threads_lost;                // more were alive at once than rings are possible
  // Settings. Only timing and the plans change during a run.
  uint32_t use_tsc, profile_queues, timing, data, stacks, portable;
  uint64_t sample_plans[SAMPLE_SLOTS] __attribute__((aligned(4096)));
  Ring rings[MAX_RINGS] __attribute__((aligned(4096)));
} Control;

static inline uint64_t ring_size(int small_rings, uint32_t i) {
  return small_rings || i >= LARGE_RINGS + MEDIUM_RINGS ? SMALL_RING : i >= LARGE_RINGS ? MEDIUM_RING : LARGE_RING;
}

// The offset of the ring past the last is the size of the whole memory.
static inline uint64_t ring_offset(int small_rings, uint32_t i) {
  uint64_t offset = sizeof(Control);
  while (i--) offset += ring_size(small_rings, i);
  return offset;
}

// A record is 8-byte words. The first is its size in bytes | kind << 32 | detail << 40.
enum {
  REC_PAD,  // fills the end of the ring
  REC_BULK, // detail bytes of the next REC_MEMORY's content follow
  REC_TEXT, // detail bytes follow of a source, or of header names and their terminators, for the recorder to read
  REC_PART, // detail bytes of a record too large for the ring follow
  // The second word of each of these is the time.
  REC_THREAD,   // the ring has a new writer, whose id is detail
  REC_ENTER,    // detail is the function; its arguments, then a span for each input behind a pointer
  REC_ARGUMENT, // a short REC_ENTER for clSetKernelArg: detail is index << 8 | the value's size; the kernel, the
                // value's bytes. With a null value that size is 0, and the size that was asked for follows the kernel
  REC_EXIT,   // detail is EXIT_ flags; unless all is zero: status | token << 32, result, on success the outputs' spans
  REC_MEMORY, // detail is a role; token, address, the five words of a Shape
  REC_TIMING, // detail is the weight; status | token << 32, queued, submit, start, end, the class
  REC_FACT,   // detail is the query's name; object, device, a span
  REC_NOTE,   // detail is a trace.Fidelity; a span of text
  REC_UNWIND, // a return address, how many libraries have been unloaded; the writer waits for the rule
  REC_STACK,  // a span of return addresses, for the call that is entered next
};

// A rule says how to step to a frame's caller; stack.Rule explains. It is a kind and three offsets in words.
enum { UNWIND_END = 1, UNWIND_SP, UNWIND_FP, UNWIND_REALIGNED, UNWIND_KIND = 15 };
enum { RULE_CFA = 4, RULE_PC = 24, RULE_FP = 44, RULE_BITS = 20 };

static inline int64_t rule_offset(uint64_t rule, int field) {
  return ((int64_t)(rule << (64 - RULE_BITS - field)) >> (64 - RULE_BITS)) * 8;
}

static inline uint64_t pack_rule(int kind, int64_t cfa, int64_t pc, int64_t fp) {
  uint64_t mask = (1 << RULE_BITS) - 1;
  uint64_t rule = kind | (cfa / 8 & mask) << RULE_CFA | (pc / 8 & mask) << RULE_PC | (fp / 8 & mask) << RULE_FP;
  int fits = rule_offset(rule, RULE_CFA) == cfa && rule_offset(rule, RULE_PC) == pc && rule_offset(rule, RULE_FP) == fp;
  return fits ? rule : UNWIND_END;
}

// A span is a size and that many bytes, padded to a word. This size has no bytes.
#define SPAN_UNREAD UINT64_MAX

// A token links later records to the call that enqueued a command.
enum { EXIT_TIMED = 1, EXIT_TRANSFER = 2 };

// The values of trace.Role, and one that only ends a token's use. With no token, ROLE_INPUT and
// ROLE_ELEMENT belong to the call that the thread is in or about to enter.
enum { ROLE_INPUT, ROLE_ELEMENT, ROLE_OUTPUT, ROLE_DROPPED, ROLE_HOST_WRITE, ROLE_RACING, ROLE_SETTLED, ROLE_FORGET };
enum { NOTE_REMARK, NOTE_APPROXIMATE, NOTE_UNREPLAYABLE };

// The raw clock is not slewed, so it keeps in step with the time-stamp counter and device clocks.
static inline uint64_t raw_nanoseconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC_RAW, &t);
  return t.tv_sec * UINT64_C(1000000000) + t.tv_nsec;
}

// A fenced reading cannot be taken ahead of the instructions before it.
static inline uint64_t read_ticks(int use_tsc, int fenced) {
#ifdef __x86_64__
  if (use_tsc) {
    if (fenced) __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
  }
#endif
  (void)use_tsc, (void)fenced;
  return raw_nanoseconds();
}
