// Walks the calling thread's stack. How to step from each return address to the next is asked of the
// recorder, once, so the shim reads no unwind tables and needs no frame pointers.
#include "hooks.h"

#include <link.h>

enum {
  MAX_DEPTH = 256,
  MAX_RULES = 1 << 16,
  MAX_STACK = 256 << 20, // a stack with no limit claims addresses that the heap may take
};

// Rules are kept with a ring, and hold until a library is unloaded.
typedef struct Rules {
  Table table;
  word unloads;
} Rules;

static __thread struct { word low, top; } own_stack __attribute__((tls_model("initial-exec")));

COLD static void find_own_stack(void) {
  pthread_attr_t attributes;
  void *low;
  size_t size;
  own_stack.low = own_stack.top = 1;
  if (pthread_getattr_np(pthread_self(), &attributes)) return;
  if (!pthread_attr_getstack(&attributes, &low, &size))
    own_stack.top = (word)low + size, own_stack.low = own_stack.top - least(size, MAX_STACK);
  pthread_attr_destroy(&attributes);
}

static int count_unloads(struct dl_phdr_info *module, size_t size UNUSED, void *unloads) {
  *(word *)unloads = module->dlpi_subs;
  return 1;
}

static Rules *current_rules(Thread *t) {
  word unloads = 0;
  dl_iterate_phdr(count_unloads, &unloads);
  if (!t->rules) t->rules = allocate(sizeof *t->rules);
  if (t->rules->unloads != unloads || t->rules->table.used > MAX_RULES) {
    table_free(&t->rules->table);
    *t->rules = (Rules){.unloads = unloads};
  }
  return t->rules;
}

COLD static word ask_rule(Thread *t, word pc) {
  STORE(t->ring->rule, UNWIND_END); // stands if the recorder is gone
  emit(t, REC_UNWIND, 0, 0, (const word[]){pc, t->rules->unloads}, 2, NO_SPANS);
  ring_drain(t);
  return *table_slot(&t->rules->table, pc) = LOAD(t->ring->rule);
}

// Window is memory that is known to be readable.
typedef struct {
  word start, size;
} Window;

// A rule may be a guess, and a goroutine or a fibre has a stack elsewhere. Beyond what the thread has in
// use of its own, the kernel is asked about each page. A word that cannot be read counts as 0.
__attribute__((no_sanitize("address", "thread"))) static word peek(Window *own, Window *page, word address) {
  if (address % sizeof(word)) return 0;
  if (!likely(address - own->start < own->size) && address - page->start >= page->size) {
    if (!probe(NULL, address, sizeof(word))) return 0;
    *page = (Window){address >> PAGE_BITS << PAGE_BITS, 1 << PAGE_BITS};
  }
  return *(const word *)address;
}

__attribute__((noinline)) void record_stack(Thread *t) {
  if (!own_stack.top) find_own_stack();
  Rules *rules = current_rules(t);
  word pcs[MAX_DEPTH], depth = 0, pc = 0, sp = 0, fp = (word)__builtin_frame_address(0);
#if defined __x86_64__
  __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1" : "=r"(pc), "=r"(sp) : "r"(fp));
#elif defined __aarch64__
  __asm__ volatile("mov %1, sp; adr %0, ." : "=r"(pc), "=r"(sp) : "r"(fp));
#endif
  Window own = {sp, sp >= own_stack.low && sp < own_stack.top ? own_stack.top - sp : 0}, page = {0};

  while (pc && depth < MAX_DEPTH) {
    word rule = table_get(&rules->table, pcs[depth++] = pc);
    if (!likely(rule)) rule = ask_rule(t, pc);
    int kind = rule & UNWIND_KIND;
    if (kind == UNWIND_END) break;
    word cfa = (kind == UNWIND_SP ? sp : fp) + rule_offset(rule, RULE_CFA), saved_fp = rule_offset(rule, RULE_FP);
    if (kind == UNWIND_REALIGNED) cfa = peek(&own, &page, cfa), fp = peek(&own, &page, fp);
    else if (saved_fp) fp = peek(&own, &page, cfa + saved_fp);
    if (cfa == sp || (cfa < sp && cfa - own.start < own.size)) break;
    sp = cfa;
    pc = peek(&own, &page, cfa + rule_offset(rule, RULE_PC));
#ifdef __aarch64__
    pc &= (UINT64_C(1) << 48) - 1; // the rest may be a signature
#endif
  }
  emit(t, REC_STACK, 0, 0, NULL, 0, &(Span){(word)pcs, depth * sizeof(word)}, 1);
}
