// Programs that include files, or keep their binaries.
#include "cltest.h"

static void write_file(const char *path, const void *bytes, size_t size) {
  FILE *f = fopen(path, "wb");
  EXPECT(f && fwrite(bytes, 1, size, f) == size && !fclose(f));
}

static void print_answer(cl_program program) {
  cl_kernel kernel = NEW(clCreateKernel, program, "answer");
  cl_mem buffer = counting_buffer(1, 0);
  cl_uint answer;
  ARG(kernel, 0, buffer);
  run_kernel(cl.queue, kernel, 1);
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof answer, &answer, 0, NULL, NULL));
  printf("answer %u\n", answer);
}

#define KERNEL(value) "kernel void answer(global uint *a) { *a = " value "; }"

// In the folder given, it makes its header, builds, and removes it. A directive spans two strings.
static void short_lived_header(void) {
  const char *strings[] = {"#inc", "lude <answer.h>\n" KERNEL("ANSWER")}, *header = "#define ANSWER 42";
  cl_program program = NEW(clCreateProgramWithSource, cl.context, 2, strings, NULL);
  EXPECT(!chdir(arguments[0]));
  write_file("answer.h", header, strlen(header));
  TRY(clBuildProgram(program, 0, NULL, "-I .", NULL, NULL));
  EXPECT(!unlink("answer.h") && !chdir("/"));
  print_answer(program);
}

// Compiles, with the options given, a source whose embedded header includes a file.
static void embedded_header(void) {
  const char *source = "#include \"outer.h\"\n" KERNEL("ANSWER"), *outer = "#include <answer.h>\n", *name = "outer.h";
  cl_program header = NEW(clCreateProgramWithSource, cl.context, 1, &outer, NULL);
  cl_program part = NEW(clCreateProgramWithSource, cl.context, 1, &source, NULL);
  TRY(clCompileProgram(part, 0, NULL, arguments[0], 1, &header, &name, NULL, NULL));
  print_answer(NEW(clLinkProgram, cl.context, 0, NULL, "", 1, &part, NULL, NULL));
}

static void missing_header(void) {
  const char *source = "#include NOTHING\n";
  cl_program program = NEW(clCreateProgramWithSource, cl.context, 1, &source, NULL);
  EXPECT(clBuildProgram(program, 0, NULL, "", NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
}

SCENARIOS(SCENARIO(short_lived_header), SCENARIO(embedded_header), SCENARIO(missing_header))
