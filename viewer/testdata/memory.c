// Moves data to and from a kernel's arguments by each route that the viewer follows.
#include "cltest.h"

enum { N = 1024, BYTES = N * sizeof(cl_uint) };

static const char source[] =
    "// </pre><script>window.pwned = 1</script>\n"
    "kernel void add(global uint *values, uint amount) { values[get_global_id(0)] += amount; }\n"
    "kernel void copy(read_only image2d_t from, global float *to, float2 gain) {\n"
    "  to[get_global_id(0)] = gain.x * read_imagef(from, (int2)(get_global_id(0), 0)).x;\n"
    "}\n";

static cl_uint host[N];

static void count_from(cl_uint *values, cl_uint first) {
  for (int i = 0; i < N; i++) values[i] = first + i;
}

static void add(cl_kernel kernel, cl_uint amount, size_t items) {
  ARG(kernel, 1, amount);
  run_kernel(cl.queue, kernel, items);
}

static cl_kernel adding_to(cl_mem buffer) {
  cl_kernel kernel = kernel_from(source, "add");
  ARG(kernel, 0, buffer);
  return kernel;
}

static void read_back(cl_mem buffer) {
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
}

static void twice(void) {
  cl_mem buffer = counting_buffer(N, 5000);
  count_from(host, 100);
  TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
  cl_kernel kernel = adding_to(buffer);
  add(kernel, 1, N);
  add(kernel, 20, N);
  read_back(buffer);
  add(kernel, 300, N);
  TRY(clFinish(cl.queue));
}

static void sub_buffer(void) {
  cl_mem whole = counting_buffer(N, 100);
  cl_buffer_region half = {BYTES / 2, BYTES / 2};
  add(adding_to(NEW(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &half)), 1, N / 2);
  read_back(whole);
}

static void mapped(void) {
  cl_mem buffer = NEW(clCreateBuffer, cl.context, 0, 2 * BYTES, NULL);
  cl_uint *values = NEW(clEnqueueMapBuffer, cl.queue, buffer, CL_TRUE, CL_MAP_WRITE, BYTES, BYTES, 0, NULL, NULL);
  count_from(values, 100);
  TRY(clEnqueueUnmapMemObject(cl.queue, buffer, values, 0, NULL, NULL));
  add(adding_to(buffer), 1, 2 * N);
  NEW(clEnqueueMapBuffer, cl.queue, buffer, CL_TRUE, CL_MAP_READ, BYTES, BYTES, 0, NULL, NULL);
}

static void gated(void) {
  cl_mem buffer = counting_buffer(N, 5000);
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, BYTES, host, 1, &gate, NULL));
  add(adding_to(buffer), 1, N);
  count_from(host, 100);
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  read_back(buffer);
}

static void svm(void) {
  cl_uint *values = clSVMAlloc(cl.context, 0, BYTES, 0);
  count_from(host, 100);
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, values, host, BYTES, 0, NULL, NULL));
  cl_kernel kernel = kernel_from(source, "add");
  TRY(clSetKernelArgSVMPointer(kernel, 0, values + 10));
  add(kernel, 1, N - 10);
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, host, values, BYTES, 0, NULL, NULL));
}

static void image(void) {
  cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = N / 64};
  count_from(host, 100);
  cl_kernel kernel = kernel_from(source, "copy");
  ARG(kernel, 0, NEW(clCreateImage, cl.context, CL_MEM_COPY_HOST_PTR, &format, &desc, host));
  ARG(kernel, 1, counting_buffer(N, 0));
  ARG(kernel, 2, ((cl_float2){{0.25f, -3}}));
  run_kernel(cl.queue, kernel, 64);
  TRY(clFinish(cl.queue));
}

// Gives the browser tests two kernels to sort.
static void tour(void) {
  image();
  twice();
}

SCENARIOS(SCENARIO(twice), SCENARIO(sub_buffer), SCENARIO(mapped), SCENARIO(gated), SCENARIO(svm), SCENARIO(image),
          SCENARIO(tour))
