// Programs that include files, or keep their binaries.
#include "cltest.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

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

static cl_program load_binary(const char *path, cl_int *error) {
  static unsigned char binary[1 << 22];
  const unsigned char *list = binary;
  FILE *f = fopen(path, "rb");
  if (!f) return *error = 0, NULL;
  size_t size = fread(binary, 1, sizeof binary, f);
  fclose(f);
  cl_program program = clCreateProgramWithBinary(cl.context, 1, &cl.device, &size, &list, NULL, error);
  if (!program) return NULL;
  TRY(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  puts("loaded");
  return program;
}

static cl_program build_and_save(const char *path) {
  cl_program program = program_from(KERNEL("42"), "");
  size_t size;
  TRY(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  unsigned char *binary = malloc(size);
  TRY(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  write_file(path, binary, size);
  puts("built");
  return program;
}

// Drops its cache file if the driver refuses it.
static void forgiving_cache(void) {
  cl_int error;
  cl_program program = load_binary(arguments[0], &error);
  if (error) puts("refused"), EXPECT(!unlink(arguments[0]));
  if (!program) {
    build_and_save(arguments[0]);
    EXPECT(program = load_binary(arguments[0], &error));
  }
  print_answer(program);
}

// Names its cache file for the driver's version, and cannot bear a refusal.
static void versioned_cache(void) {
  char path[4096];
  size_t used = sprintf(path, "%s-", arguments[0]), size;
  TRY(clGetDeviceInfo(cl.device, CL_DRIVER_VERSION, 0, NULL, &size));
  TRY(clGetDeviceInfo(cl.device, CL_DRIVER_VERSION, size, path + used, NULL));
  cl_int error;
  cl_program program = load_binary(path, &error);
  TRY(error);
  print_answer(program ? program : build_and_save(path));
}

// Has no source, and spoils its file in every way if the binary is refused.
static void only_a_binary(void) {
  int fd = open(arguments[0], O_RDWR);
  char *shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), first = *shared;
  cl_int error;
  cl_program program = load_binary(arguments[0], &error);
  if (error) {
    puts("refused");
    dprintf(fd, "spoilt");
    fopen(arguments[0], "w");
    unlink(arguments[0]);
    *shared = ~first;
    exit(1);
  }
  EXPECT(wait(NULL) < 0 && *shared == first);
  print_answer(program);
}

SCENARIOS(SCENARIO(forgiving_cache), SCENARIO(versioned_cache), SCENARIO(only_a_binary), SCENARIO(short_lived_header),
          SCENARIO(embedded_header), SCENARIO(missing_header))
