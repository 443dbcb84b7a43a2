// Ways to make programs and kernels.
#include "scenario.h"

static void use(cl_kernel kernel) {
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  ARG(kernel, 0, buffer);
  ARG(kernel, 1, (cl_ulong)11);
  run_kernel(cl.queue, kernel, COUNT_OF);
  read_back(buffer);
}

static cl_program from_binary(const unsigned char *binary, size_t size) {
  cl_program program = NEW(clCreateProgramWithBinary, cl.context, 1, &cl.device, &size, &binary, NULL);
  TRY(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  return program;
}

static unsigned char *binary_of(cl_program program, size_t *size) {
  TRY(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL));
  unsigned char *binary = malloc(*size);
  TRY(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  return binary;
}

static cl_program linked_program(void) {
  const char *texts[] =
      {SKEWED "#define STEP (9 + SKEW)\nuint twice(uint);\n",
       "#include \"step.h\"\nkernel void mix_in(global uint *a, ulong v) { a[get_global_id(0)] += twice(v) + STEP; }",
       "uint twice(uint v) { return 2 * v; }"},
             *name = "step.h";
  cl_program parts[3];
  for (int i = 0; i < 3; i++) parts[i] = NEW(clCreateProgramWithSource, cl.context, 1, &texts[i], NULL);
  TRY(clCompileProgram(parts[1], 0, NULL, NULL, 1, parts, &name, NULL, NULL));
  TRY(clCompileProgram(parts[2], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  return NEW(clLinkProgram, cl.context, 0, NULL, NULL, 2, parts + 1, NULL, NULL);
}

static void compiled_and_linked(void) { use(NEW(clCreateKernel, linked_program(), "mix_in")); }

static void binary_of_own_making(void) {
  size_t size;
  unsigned char *binary = binary_of(linked_program(), &size);
  use(NEW(clCreateKernel, from_binary(binary, size), "mix_in"));
}

static unsigned char *read_file(const char *path, size_t *size) {
  enum { MOST = 16 << 20 };
  FILE *file = fopen(path, "rb");
  unsigned char *data = malloc(MOST);
  *size = file ? fread(data, 1, MOST, file) : 0;
  return data;
}

// Keeps a binary in the file that the argument names, and uses that if it is there.
static void binary_cache(void) {
  size_t size;
  unsigned char *binary = read_file(arguments[0], &size);
  if (!size) {
    binary = binary_of(program_from(mix_source, ""), &size);
    FILE *file = fopen(arguments[0], "wb");
    EXPECT(fwrite(binary, size, 1, file) == 1 && !fclose(file));
  }
  use(NEW(clCreateKernel, from_binary(binary, size), "mix_in"));
}

static void header_on_disk(void) {
  char dir[] = "/tmp/cltape-test-XXXXXX", path[64], options[64];
  EXPECT(mkdtemp(dir));
  sprintf(path, "%s/mix.h", dir), sprintf(options, "-I %s", dir);
  FILE *file = fopen(path, "w");
  EXPECT(fputs(mix_source, file) >= 0 && !fclose(file));
  use(NEW(clCreateKernel, program_from("#include <mix.h>\n", options), "mix_in"));
  EXPECT(!unlink(path) && !rmdir(dir));
}

static void rebuilt_after_failure(void) {
  const char *texts[] = {"#ifndef GOOD\n#error not yet\n#endif\nunterminated", mix_source};
  size_t lengths[] = {strlen(texts[0]) - strlen("unterminated"), 0};
  cl_program program = NEW(clCreateProgramWithSource, cl.context, 2, texts, lengths);
  EXPECT(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
  TRY(clBuildProgram(program, 0, NULL, "-D GOOD", NULL, NULL));
  cl_kernel kernels[2];
  char name[16];
  TRY(clCreateKernelsInProgram(program, 2, kernels, NULL));
  TRY(clGetKernelInfo(kernels[0], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
  use(kernels[strcmp(name, "mix_in") != 0]);
}

static void cloned_kernel(void) {
  cl_kernel kernel = mixer("mix_in");
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  ARG(kernel, 0, buffer);
  ARG(kernel, 1, (cl_ulong)1);
  cl_kernel clone = NEW(clCloneKernel, kernel);
  ARG(kernel, 1, (cl_ulong)2);
  run_kernel(cl.queue, clone, COUNT_OF);
  TRY(clEnqueueTask(cl.queue, kernel, 0, NULL, NULL));
  read_back(buffer);
}

// The installed headers may describe another revision than the driver's, and these calls are the same in all.
static void command_buffer(void) {
  typedef void *Create(cl_uint, cl_command_queue *, void *, cl_int *);
  typedef cl_int Launch(void *, void *, void *, cl_kernel, cl_uint, size_t *, size_t *, size_t *, cl_uint, cl_uint *,
                        cl_uint *, void *);
  typedef cl_int Finalize(void *), Enqueue(cl_uint, void *, void *, cl_uint, cl_event *, cl_event *);
#define GET(type, name) ((type *)clGetExtensionFunctionAddressForPlatform(cl.platform, name))
  void *commands = NEW(GET(Create, "clCreateCommandBufferKHR"), 1, &cl.queue, NULL);
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_uint points[2];
  for (int i = 0; i < 2; i++) {
    cl_kernel kernel = mixer("mix_in");
    ARG(kernel, 0, buffer);
    ARG(kernel, 1, (cl_ulong)i);
    TRY(GET(Launch, "clCommandNDRangeKernelKHR")(commands, NULL, NULL, kernel, 1, NULL, (size_t[]){COUNT_OF}, NULL, i,
                                                 i ? points : NULL, &points[i], NULL));
  }
  TRY(GET(Finalize, "clFinalizeCommandBufferKHR")(commands));
  for (int i = 0; i < 2; i++) {
    cl_event done;
    TRY(GET(Enqueue, "clEnqueueCommandBufferKHR")(0, NULL, commands, 0, NULL, &done));
    TRY(clWaitForEvents(1, &done));
    TRY(clFinish(cl.queue));
  }
  read_back(buffer);
}

// The argument names SPIR-V whose kernel adds specialization constant 1 to each element.
static void specialized_il(void) {
  size_t size;
  unsigned char *il = read_file(arguments[0], &size);
  cl_program program = NEW(clCreateProgramWithIL, cl.context, il, size);
  TRY(clSetProgramSpecializationConstant(program, 1, sizeof(cl_uint), &(cl_uint){42}));
  TRY(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  cl_kernel kernel = NEW(clCreateKernel, program, "add_constant");
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  ARG(kernel, 0, buffer);
  TRY(clEnqueueTask(cl.queue, kernel, 0, NULL, NULL));
  cl_uint first;
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL));
  EXPECT(first == 43);
  mix_and_read(buffer);
}

static void pipe_and_device_queue(void) {
  cl_program program = program_from(SKEWED
                                    "kernel void produce(write_only pipe uint p) { for (uint i = 0; i < 8; i++) { uint "
                                    "v = i + SKEW; write_pipe(p, &v); } }\n"
                                    "kernel void consume(read_only pipe uint p, global uint *a) { for (uint i = 0; i < "
                                    "8; i++) read_pipe(p, a + i); }\n"
                                    "kernel void nest(global uint *a, queue_t q) { enqueue_kernel(q, "
                                    "CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(4), ^{ a[get_global_id(0)] *= 3; }); }",
                                    "-cl-std=CL2.0");
  cl_queue_properties on_device[] = {
      CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 0};
  cl_mem pipe = NEW(clCreatePipe, cl.context, 0, sizeof(cl_uint), 8, NULL), buffer = counting_buffer(COUNT_OF, 100);
  cl_kernel kernels[] = {NEW(clCreateKernel, program, "produce"), NEW(clCreateKernel, program, "consume"),
                         NEW(clCreateKernel, program, "nest")};
  ARG(kernels[0], 0, pipe);
  ARG(kernels[1], 0, pipe);
  ARG(kernels[1], 1, buffer);
  ARG(kernels[2], 0, buffer);
  ARG(kernels[2], 1, NEW(clCreateCommandQueueWithProperties, cl.context, cl.device, on_device));
  for (size_t i = 0; i < COUNT(kernels); i++) run_kernel(cl.queue, kernels[i], 1);
  read_back(buffer);
}

SCENARIOS(SCENARIO(compiled_and_linked), SCENARIO(binary_of_own_making), SCENARIO(binary_cache),
          SCENARIO(header_on_disk), SCENARIO(rebuilt_after_failure), SCENARIO(cloned_kernel), SCENARIO(command_buffer),
          SCENARIO(specialized_il), SCENARIO(pipe_and_device_queue))
