// Results that are right, wrong or beyond judging. Options such as -DFLIP plant the faults.
#include "scenario.h"

static const char source[] =
    "#define I get_global_id(0)\n"
    "#ifndef ERROR\n#define ERROR 0\n#endif\n"
    "typedef float real;\n"
    "typedef struct { int tag; real weight; } Item;\n"
    "kernel void integers(global int *a) {\n"
    "#ifdef FLIP\n  a[I] = -(int)I ^ (I == 77);\n"
    "#elif defined CRASH\n  *(volatile global int *)(ulong)(8 + I) = 1;\n"
    "#elif defined SPIN\n  for (;;) atomic_inc(a);\n#elif !defined IDLE\n  a[I] = -(int)I;\n#endif\n}\n"
    "kernel void floats(global real *a, global Item *b) {\n"
    "  a[I] = (I + 1) * (1 + ERROR); b[I].tag = I; b[I].weight = a[I];\n"
    "#ifdef FLIP\n  if (I == 9) b[I].tag += 256;\n#endif\n"
    "#ifdef MAKE_NAN\n  if (I == 5) a[I] = NAN;\n#endif\n}\n"
    "kernel void large(global int *a) {\n  a[I] = 0x40000000 + I;\n#ifdef FLIP\n  a[I] ^= I == 7;\n#endif\n}\n"
    "kernel void second_half(global float *a) { a[I + get_global_size(0)] = (I + 1) * (1 + ERROR); }\n"
    "kernel void even(global float *a) { a[2 * I] = (I == 3 ? 1e-6f - 1e-6f * (1 + 1e5f * ERROR) : I + 1) * (1 + "
    "ERROR); }\n"
    "kernel void aliased(global int *a, global float *b) { a[2 * I + 1] = (0x40000000 + I) ^ (ERROR != 0); b[2 * I] = "
    "I; }\n"
    "kernel void accumulate(global uint *a) { a[I] = a[I] * 3 + 1; }\n"
    "kernel void group_sizes(global uint *a) { a[I] = get_local_size(0); }\n"
    "kernel void address(global ulong *a) { a[I] = (ulong)a; }\n"
    "kernel void say(global uint *a) { printf(\"the kernel says %u\\n\", a[0]); }\n";

static void run_and_read(const char *name, cl_mem buffer, size_t items) {
  cl_kernel kernel = kernel_from(source, name);
  ARG(kernel, 0, buffer);
  run_kernel(cl.queue, kernel, items);
  read_back(buffer);
}

static void integers(void) {
  mix(counting_buffer(COUNT_OF, 1), 1), run_and_read("integers", empty_buffer(SIZE), COUNT_OF);
}
static void nothing_read(void) { mix(counting_buffer(COUNT_OF, 1), 1), TRY(clFinish(cl.queue)); }
static void printing(void) { run_and_read("say", counting_buffer(COUNT_OF, 41), 1); }

// A buffer's address differs in each process, as the result of a race does, but dependably.
static void unsteady(void) { run_and_read("address", empty_buffer(SIZE), SIZE / sizeof(cl_ulong)); }

static void floats(void) {
  cl_kernel kernel = kernel_from(source, "floats");
  cl_mem plain = empty_buffer(SIZE), items = empty_buffer(2 * SIZE), copy = empty_buffer(SIZE);
  ARG(kernel, 0, plain);
  ARG(kernel, 1, items);
  run_kernel(cl.queue, kernel, COUNT_OF);
  TRY(clEnqueueCopyBuffer(cl.queue, plain, copy, 0, 0, SIZE, 0, NULL, NULL));
  read_back(copy), read_back(items);
}

// The last kernel to be given the buffer, which the argument names, takes it for floats and leaves half of the
// integers alone.
static void two_types(void) {
  cl_mem buffer = empty_buffer(SIZE);
  cl_kernel kernel = kernel_from(source, "large");
  ARG(kernel, 0, buffer);
  run_kernel(cl.queue, kernel, COUNT_OF);
  run_and_read(arguments[0], buffer, COUNT_OF / 2);
}

static void integers_then_two_types(void) { mix_and_read(counting_buffer(COUNT_OF, 1)), two_types(); }

static void two_types_at_once(void) {
  cl_mem buffer = empty_buffer(SIZE);
  cl_kernel kernel = kernel_from(source, "aliased");
  mix(buffer, 1);
  ARG(kernel, 0, buffer);
  ARG(kernel, 1, buffer);
  run_kernel(cl.queue, kernel, COUNT_OF / 2);
  read_back(buffer);
}

static void linked(void) {
  cl_kernel kernel = kernel_from(
      SKEWED
      "typedef struct Node { global struct Node *next; short tag; float weight; } Node;\n"
      "kernel void link(global Node *a) { a[get_global_id(0)] = (Node){0, 300 + (SKEW && get_global_id(0) == 5), 1}; }",
      "link");
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  ARG(kernel, 0, buffer);
  run_kernel(cl.queue, kernel, 8);
  read_back(buffer);
}

// The argument is the condition under which the second program uses doubles.
static void doubles(void) {
  char text[200];
  snprintf(text, sizeof text,
           "#if %s\n#define T double\n#else\n#define T int\n#endif\n"
           "kernel void twice(global int *a) { T value = a[0]; a[0] = value * 2; }",
           arguments[0]);
  printing();
  cl_mem buffer = counting_buffer(1, 21);
  cl_kernel kernel = kernel_from(text, "twice");
  ARG(kernel, 0, buffer);
  run_kernel(cl.queue, kernel, 1);
  read_back(buffer);
}

// The argument names the kernel.
static void large_groups(void) {
  size_t items = 4096;
  cl_mem buffer = counting_buffer(items, 1);
  cl_kernel kernel = NEW(clCreateKernel, program_from(source, "-cl-mad-enable"), arguments[0]);
  ARG(kernel, 0, buffer);
  TRY(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
  read_back(buffer);
}

// Every launch rounds a little differently where OTHER is defined, and launch 613 is wrong there. PoCL's
// compiler predefines a macro that no other does.
static void chain(void) {
  cl_program program = program_from(
      "#ifndef POCL_DEVICE_ADDRESS_BITS\n#define OTHER 1\n#else\n#define OTHER 0\n#endif\n"
      "kernel void drift(global float *a) { size_t i = get_global_id(0); a[i] = a[i] * (1.001f + OTHER * 2e-6f) + "
      "0.25f; }\n"
      "kernel void faulty(global float *a) { size_t i = get_global_id(0); a[i] += OTHER && i == 9 ? 2 * a[i] : 1; }\n",
      "");
  cl_kernel kernels[] = {NEW(clCreateKernel, program, "drift"), NEW(clCreateKernel, program, "faulty")};
  cl_mem buffer = empty_buffer(SIZE);
  TRY(clEnqueueFillBuffer(cl.queue, buffer, &(float){1}, sizeof(float), 0, SIZE, 0, NULL, NULL));
  for (int i = 0; i < 1000; i++) {
    ARG(kernels[i == 613], 0, buffer);
    run_kernel(cl.queue, kernels[i == 613], COUNT_OF);
  }
  read_back(buffer);
}

static void native(void *unused) { (void)unused; }
static void native_kernel(void) {
  TRY(clEnqueueNativeKernel(cl.queue, native, NULL, 0, 0, NULL, NULL, 0, NULL, NULL)), TRY(clFinish(cl.queue));
}

SCENARIOS(SCENARIO(integers), SCENARIO(nothing_read), SCENARIO(printing), SCENARIO(unsteady), SCENARIO(floats),
          SCENARIO(large_groups), SCENARIO(two_types), SCENARIO(two_types_at_once), SCENARIO(linked),
          SCENARIO(integers_then_two_types), SCENARIO(doubles), SCENARIO(chain), SCENARIO(native_kernel))
