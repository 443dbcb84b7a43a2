// Launches from stacks of many kinds. A comment marks each line that a test expects in a stack.
#include "cltest.h"

#include <alloca.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <ucontext.h>

#define OUTLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static cl_kernel kernel;
static void prepare() { kernel = kernel_from("kernel void nothing() {}", "nothing"); }

namespace app {
struct Solver {
  __attribute__((always_inline)) void step() {
    size_t items = 1;
    TRY(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL)); // step
  }
};

template <int N>
OUTLINE void iterate() {
  for (int i = 0; i < N; i++) Solver().step(); // iterate
}

OUTLINE void realigned(int size) {
  alignas(256) char fixed[256];
  __asm__ volatile("" ::"r"(fixed), "r"(alloca(size)) : "memory");
  iterate<3>(); // realigned
  NO_TAIL_CALL();
}
} // namespace app

static void *worker(void *) {
  app::iterate<1>(); // worker
  return NULL;
}

static void optimised() {
  prepare();
  app::realigned(getpid() % 64); // optimised
  pthread_t thread;
  pthread_create(&thread, NULL, worker, NULL);
  pthread_join(thread, NULL);
  TRY(clFinish(cl.queue)); // finish
}

static void on_fibre() {
  app::iterate<1>(); // fibre
  NO_TAIL_CALL();
}

// Runs code made on the spot, which has no unwind table and leaves any value in the frame pointer.
static void call_with_frame_pointer(uintptr_t value, void (*function)()) {
#ifdef __x86_64__
  const uint8_t code[] = {0x55, 0x48, 0x89, 0xfd, 0xff, 0xd6, 0x5d, 0xc3};
#else
  const uint32_t code[] = {0xa9bf7bfd, 0xaa0003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
  char *page = (char *)mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  ((void (*)(uintptr_t, void (*)()))page)(value, function);
}

static void foreign() {
  prepare();
  static char stack[1 << 20];
  ucontext_t back, fibre;
  getcontext(&fibre);
  fibre.uc_stack.ss_sp = stack, fibre.uc_stack.ss_size = sizeof stack, fibre.uc_link = &back;
  makecontext(&fibre, on_fibre, 0);
  swapcontext(&back, &fibre);

  uintptr_t loop[] = {(uintptr_t)loop, (uintptr_t)stack};
  void *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const uintptr_t values[] = {0, 13, (uintptr_t)forbidden, (uintptr_t)loop, ~(uintptr_t)7};
  for (uintptr_t value : values) call_with_frame_pointer(value, on_fibre);
  TRY(clFinish(cl.queue));
}

// Each library named takes the place of the one before.
static void plugins() {
  prepare();
  for (char **path = arguments; *path; path++) {
    void *library = dlopen(*path, RTLD_NOW);
    EXPECT(library);
    (*(void (**)(void (*)()))dlsym(library, "entry"))(app::iterate<1>); // plugins
    dlclose(library);
  }
  TRY(clFinish(cl.queue));
}

OUTLINE static void descend(int depth) {
  if (depth) descend(depth - 1);
  else
    for (long left = atol(arguments[1]); left--;) {
      app::Solver().step();
      if (left % 1000 == 0) TRY(clFinish(cl.queue));
    }
  NO_TAIL_CALL();
}

// Takes a depth and a number of launches.
static void deep() { prepare(), descend(atoi(arguments[0])); }

SCENARIOS(SCENARIO(optimised), SCENARIO(foreign), SCENARIO(plugins), SCENARIO(deep))
