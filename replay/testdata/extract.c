// Launches to extract and to tune.
#include "scenario.h"

static void run_in_groups(cl_kernel kernel, size_t items, size_t group) {
  TRY(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
}

static cl_mem noise_buffer(size_t count) {
  cl_uint *values = malloc(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = mrand48();
  cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values);
  free(values);
  return buffer;
}

// Works on as many megabytes of noise as the argument says, and then on 64 KiB of one of them.
static void long_run(void) {
  cl_kernel secret = kernel_from("kernel void secret(global uint *a) { a[get_global_id(0)] ^= 99; }", "secret");
  cl_mem large = NULL;
  for (int i = 0; i < atoi(arguments[0]); i++) {
    ARG(secret, 0, large = noise_buffer(1 << 18));
    run_kernel(cl.queue, secret, 1 << 18);
  }
  cl_buffer_region part = {1 << 16, 1 << 16};
  mix_and_read(NEW(clCreateSubBuffer, large, 0, CL_BUFFER_CREATE_TYPE_REGION, &part));
}

// The second launch finds its results in place, and leaves the second half alone. Its groups are as poor as can be.
static void repeated(void) {
  enum { ITEMS = 1 << 19 };
  cl_kernel kernel = kernel_from(
      "#ifndef SHARE\n#define SHARE 1\n#endif\n"
      "kernel void triple(global uint *in, global uint *out) {\n"
      "  size_t i = get_global_id(0);\n"
      "  if (SHARE == 0) *(volatile global uint *)8 = 1;\n"
      "  if (i * SHARE < get_global_size(0)) out[i] = in[i] * 3;\n"
      "}\n",
      "triple");
  cl_mem out = counting_buffer(2 * ITEMS, 7);
  ARG(kernel, 0, counting_buffer(ITEMS, 1));
  ARG(kernel, 1, out);
  run_in_groups(kernel, ITEMS, 1);
  run_in_groups(kernel, ITEMS, 1);
  read_back(out);
}

// Zeros in place of the list would make the kernel loop for ever.
static void list_walk(void) {
  cl_kernel kernel = kernel_from(
      "kernel void walk(volatile global uint *next, global uint *length) {\n"
      "  for (uint at = 0; at != 16; at = next[at]) ++*length;\n"
      "}\n",
      "walk");
  cl_mem length = counting_buffer(1, 0);
  ARG(kernel, 0, counting_buffer(16, 1));
  ARG(kernel, 1, length);
  run_kernel(cl.queue, kernel, 1);
  read_back(length);
}

// The result depends on the work-group size, unless the argument in local memory is all that does.
static void uses_groups(void) {
  cl_kernel kernel = kernel_from(
      "kernel void stage(global uint *a, local uint *own) {\n"
      "  own[get_local_id(0)] = a[get_global_id(0)] + (get_local_size(0) == 4);\n"
      "  barrier(CLK_LOCAL_MEM_FENCE);\n"
      "  a[get_global_id(0)] = own[get_local_id(0)] * 5;\n"
      "}\n",
      "stage");
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  ARG(kernel, 0, buffer);
  TRY(clSetKernelArg(kernel, 1, 8 * sizeof(cl_uint), NULL));
  run_in_groups(kernel, COUNT_OF, 8);
  read_back(buffer);
}

// Floats, in a struct too, with values and a build option that C must be given exactly. ERROR is a relative error.
static void floats(void) {
  cl_program program = program_from(
      "#ifndef ERROR\n#define ERROR 0\n#endif\n"
      "typedef struct { int tag; float value; } Pair;\n"
      "kernel void scale(global float4 *a, global Pair *b, float factor, long big, int2 pair) {\n"
      "  int i = get_global_id(0);\n"
      "  a[i] = (float4)(i, 1, 2, 3) * factor * (1 + (float)ERROR);\n"
      "  b[i] = (Pair){big / 3 + pair.y, a[i].y};\n"
      "}\n",
      "-DUNUSED=\\*/?\?/%n\xc3\xa9");
  cl_kernel kernel = NEW(clCreateKernel, program, "scale");
  cl_mem a = empty_buffer(16 * sizeof(cl_float4));
  ARG(kernel, 0, a);
  ARG(kernel, 1, empty_buffer(SIZE));
  ARG(kernel, 2, 0.1f);
  ARG(kernel, 3, (cl_long)INT64_MIN);
  ARG(kernel, 4, ((cl_int2){{-1, -2}}));
  run_kernel(cl.queue, kernel, 16);
  read_back(a);
}

// The kernel keeps state where no call can read it.
static void global_state(void) {
  cl_program program =
      program_from("global uint calls;\nkernel void count(global uint *a) { *a = ++calls; }", "-cl-std=CL2.0");
  cl_kernel kernel = NEW(clCreateKernel, program, "count");
  cl_mem buffer = counting_buffer(1, 0);
  ARG(kernel, 0, buffer);
  run_kernel(cl.queue, kernel, 1);
  run_kernel(cl.queue, kernel, 1);
  read_back(buffer);
}

static cl_kernel wild_kernel(void) {
  cl_kernel kernel = kernel_from("kernel void wild(global uint *a, ulong far) { a[far] = 1; }", "wild");
  ARG(kernel, 0, counting_buffer(COUNT_OF, 1));
  ARG(kernel, 1, (cl_ulong)1 << 44);
  return kernel;
}

// The launch ends the program, before or after its call returns.
static void crashes(void) { run_kernel(cl.queue, wild_kernel(), 1), TRY(clFinish(cl.queue)); }

static void CL_CALLBACK die(cl_event event, cl_int status, void *null) {
  (void)event, (void)status;
  *(volatile int *)null = 1;
}

// The program ends inside the call that lets the launch start. The callback only makes that certain.
static void crashes_when_let_go(void) {
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  TRY(clEnqueueNDRangeKernel(cl.queue, wild_kernel(), 1, NULL, (size_t[]){1}, NULL, 1, &gate, NULL));
  TRY(clSetEventCallback(gate, CL_COMPLETE, die, NULL));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFinish(cl.queue));
}

SCENARIOS(SCENARIO(long_run), SCENARIO(repeated), SCENARIO(list_walk), SCENARIO(uses_groups), SCENARIO(floats),
          SCENARIO(global_state), SCENARIO(crashes), SCENARIO(crashes_when_let_go))
