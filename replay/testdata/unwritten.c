// Results of which some bytes are never written, rightly or, with options such as -DHALF, wrongly.
#include "scenario.h"

static const char source[] =
    "#define I get_global_id(0)\n"
    "#ifdef HALF\n#define RUNS (I < 128)\n#elif defined EVEN\n#define RUNS (I % 2 == 0)\n"
    "#elif defined ALL_BUT_ONE\n#define RUNS (I != 77)\n#elif defined IDLE\n#define RUNS 0\n"
    "#else\n#define RUNS 1\n#endif\n"
    "uint hash(uint x) { x *= 0x9e3779b1; x ^= x >> 15; return x * 0x85ebca6b; }\n"
    "typedef struct { uint key; ulong value; } Padded;\n"
    "kernel void ramp(global int *a) { if (RUNS) a[I] = -(int)I; }\n"
    "kernel void noise(global uint *a, uint seed) { if (RUNS) a[I] = hash(I + seed); }\n"
    "kernel void waves(global float4 *a) { if (RUNS) a[I] = sin((float4)(1, 2, 3, 4) + I); }\n"
    "kernel void guarded(global uint *a, uint n) { if (I < n) a[I] = hash(I + 1); }\n"
    "#define LIMIT 100\n"
    "kernel void limited(global uint *a) { if (I < LIMIT) a[I] = hash(I + 1); }\n"
    "kernel void inner(global uint *a, uint n) { if (I >= n && I < n * n - n) a[I] = hash(I); }\n"
    "kernel void grid(global uint *a) { a[get_global_id(1) * 16 + I] = hash(get_global_id(1) * 16 + I + 1); }\n"
    "kernel void step_up(global float *a) { if (RUNS) a[I] = I < 128 ? 1 : sin((float)I); }\n"
    "kernel void as_told(global uint *a, constant uint *n) { if (I < *n) a[I] = hash(I + 1); }\n"
    "kernel void padded(global Padded *a) { a[I].key = hash(I + 1), a[I].value = I + 1; }\n"
    "kernel void compact(global uint *a, global uint *count) { if (hash(I) & 64) a[atomic_inc(count)] = 0x9e3779b1; }\n"
    "kernel void pass_on(global uint *to, global const uint *from) { to[I] = from[I]; }\n"
    "kernel void pair(global uint *a, global uint *b) { a[I] = I + 1; if (RUNS) b[I] = hash(I + 1); }\n"
    "kernel void zeros(global float *a) { if (RUNS) a[I] = 0; }\n"
    "kernel void add(global float *a) { a[I] += I + 1; }\n"
    "kernel void paint(write_only image2d_t a) { if (RUNS) write_imageui(a, (int2)(I % 16, I / 16), hash(I + 1)); }\n";

static cl_kernel kernel_on(const char *name, cl_mem buffer) {
  static cl_program program;
  if (!program) program = program_from(source, "");
  cl_kernel kernel = NEW(clCreateKernel, program, name);
  ARG(kernel, 0, buffer);
  return kernel;
}

static cl_mem after(const char *name, cl_mem buffer, size_t items) {
  run_kernel(cl.queue, kernel_on(name, buffer), items);
  return buffer;
}

static cl_mem after_with(const char *name, cl_mem buffer, size_t items, cl_uint argument) {
  cl_kernel kernel = kernel_on(name, buffer);
  ARG(kernel, 1, argument);
  run_kernel(cl.queue, kernel, items);
  return buffer;
}

// Stands for a driver's recycled memory, which cannot be had at will.
static void leave_garbage(cl_mem buffer, size_t size, const void *data) {
  UNSEEN(clEnqueueWriteBuffer, cl.queue, buffer, CL_TRUE, 0, size, data, 0, NULL, NULL);
}

// Returns a new buffer whose garbage looks like results of the kernel noise.
static cl_mem recycled_buffer(size_t size) {
  cl_mem buffer = empty_buffer(size);
  cl_uint *values = malloc(size);
  for (size_t i = 0; i < size / sizeof *values; i++) values[i] = mrand48();
  leave_garbage(buffer, size, values);
  free(values);
  return buffer;
}

// Every byte is written.
static void ramp(void) { read_back(after("ramp", empty_buffer(SIZE), COUNT_OF)); }
static void noise(void) { read_back(after_with("noise", empty_buffer(SIZE), COUNT_OF, 1000)); }
static void waves(void) { read_back(after("waves", empty_buffer(4 * SIZE), COUNT_OF)); }
static void zeros(void) {
  mix_and_read(counting_buffer(COUNT_OF, 1)), read_back(after("zeros", empty_buffer(SIZE), COUNT_OF));
}
static void cleared_sum(void) { read_back(after("add", after("zeros", empty_buffer(SIZE), COUNT_OF), COUNT_OF)); }

static cl_mem passed_on(cl_mem from) {
  cl_mem to = counting_buffer(COUNT_OF, 1);
  cl_kernel kernel = kernel_on("pass_on", to);
  ARG(kernel, 1, from);
  run_kernel(cl.queue, kernel, COUNT_OF);
  return to;
}

static void second_hand(void) { read_back(passed_on(after_with("noise", empty_buffer(SIZE), COUNT_OF, 1000))); }

// The second kernel counts on new memory to hold zeros, as it often does.
static void zeros_taken_for_granted(void) {
  static const char zero[SIZE];
  cl_mem buffer = empty_buffer(SIZE);
  NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  leave_garbage(buffer, SIZE, zero);
  mix_and_read(after("ramp", buffer, COUNT_OF / 2));
}

static void step_up(void) { read_back(after("step_up", empty_buffer(SIZE), COUNT_OF)); }

static void cleared_late(void) {
  read_back(after("add", counting_buffer(COUNT_OF, 0), COUNT_OF));
  cleared_sum();
}

static void grid(void) {
  cl_mem buffer = empty_buffer(SIZE);
  TRY(clEnqueueNDRangeKernel(cl.queue, kernel_on("grid", buffer), 2, NULL, (size_t[]){16, 16}, NULL, 0, NULL, NULL));
  read_back(buffer);
}

static void two_outputs(void) {
  cl_mem first = empty_buffer(SIZE), second = empty_buffer(SIZE);
  cl_kernel kernel = kernel_on("pair", first);
  ARG(kernel, 1, second);
  run_kernel(cl.queue, kernel, COUNT_OF);
  read_back(first), read_back(second);
}

static void image(void) {
  cl_uint pixels[COUNT_OF];
  cl_mem made =
      NEW(clCreateImage2D, cl.context, CL_MEM_WRITE_ONLY, &(cl_image_format){CL_R, CL_UNSIGNED_INT32}, 16, 16, 0, NULL);
  after("paint", made, COUNT_OF);
  TRY(clEnqueueReadImage(cl.queue, made, CL_TRUE, (size_t[]){0, 0, 0}, (size_t[]){16, 16, 1}, 0, 0, pixels, 0, NULL,
                         NULL));
}

static void shared(void) {
  cl_uint *values = clSVMAlloc(cl.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE, 0);
  cl_kernel kernel = kernel_on("ramp", NULL);
  memset(values, 0, SIZE);
  TRY(clSetKernelArgSVMPointer(kernel, 0, values));
  run_kernel(cl.queue, kernel, COUNT_OF);
  TRY(clFinish(cl.queue));
}

// Some bytes are garbage.
static void oversize(void) { read_back(after_with("noise", recycled_buffer(SIZE), COUNT_OF / 2, 1)); }
static void guard_threads(void) { read_back(after_with("guarded", recycled_buffer(SIZE), COUNT_OF, 200)); }
static void padded_structs(void) { read_back(after("padded", recycled_buffer(4 * SIZE), COUNT_OF)); }
static void second_hand_garbage(void) {
  read_back(passed_on(after_with("guarded", recycled_buffer(SIZE), COUNT_OF, 200)));
}
static void named_limit(void) { read_back(after("limited", recycled_buffer(SIZE), COUNT_OF)); }
static void borders(void) { read_back(after_with("inner", recycled_buffer(40 * 40 * 4), 40 * 40, 40)); }
static void heap_junk(void) { read_back(after("ramp", dirty_buffer(), COUNT_OF / 2)); }

static void limit_in_buffer(void) {
  cl_mem buffer = recycled_buffer(SIZE);
  cl_kernel kernel = kernel_on("as_told", buffer);
  ARG(kernel, 1, counting_buffer(1, 173));
  run_kernel(cl.queue, kernel, COUNT_OF);
  read_back(buffer);
}

static void compacted(void) {
  cl_mem values = recycled_buffer(SIZE), count = counting_buffer(1, 0);
  cl_kernel kernel = kernel_on("compact", values);
  ARG(kernel, 1, count);
  run_kernel(cl.queue, kernel, COUNT_OF);
  read_back(values), read_back(count);
}

static void padded_in_place(void) {
  cl_mem buffer = recycled_buffer(SIZE);
  TRY(clEnqueueFillBuffer(cl.queue, buffer, &(float){1}, sizeof(float), 0, SIZE / 2, 0, NULL, NULL));
  read_back(after("add", buffer, COUNT_OF / 2));
}

// The kernel's limit is in its source, as far as the replay can tell, and the rest is an earlier result.
static void earlier_result(void) {
  cl_uint earlier[COUNT_OF];
  cl_mem buffer = empty_buffer(SIZE);
  TRY(clEnqueueReadBuffer(cl.queue, after_with("noise", empty_buffer(SIZE), COUNT_OF, 1000), CL_TRUE, 0, SIZE, earlier,
                          0, NULL, NULL));
  leave_garbage(buffer, SIZE, earlier);
  cl_kernel kernel = NEW(clCreateKernel, program_from(source, "-DHALF"), "noise");
  ARG(kernel, 0, buffer);
  ARG(kernel, 1, 5000);
  run_kernel(cl.queue, kernel, COUNT_OF);
  read_back(buffer);
}

static void never_written(void) { read_back(recycled_buffer(SIZE)); }
static void from_garbage(void) { mix_and_read(recycled_buffer(SIZE)); }

SCENARIOS(SCENARIO(ramp), SCENARIO(noise), SCENARIO(waves), SCENARIO(zeros), SCENARIO(cleared_sum),
          SCENARIO(two_outputs), SCENARIO(second_hand), SCENARIO(second_hand_garbage), SCENARIO(named_limit),
          SCENARIO(borders), SCENARIO(zeros_taken_for_granted), SCENARIO(step_up), SCENARIO(cleared_late),
          SCENARIO(grid), SCENARIO(limit_in_buffer), SCENARIO(image), SCENARIO(shared), SCENARIO(oversize),
          SCENARIO(guard_threads), SCENARIO(padded_structs), SCENARIO(heap_junk), SCENARIO(compacted),
          SCENARIO(padded_in_place), SCENARIO(earlier_result), SCENARIO(never_written), SCENARIO(from_garbage))
