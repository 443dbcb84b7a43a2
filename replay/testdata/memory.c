// Buffers, images and the host memory of transfers.
#include "scenario.h"

static void write_through_map(void) {
  cl_uint *host = aligned_alloc(4096, 4096);
  count_from(host, COUNT_OF, 1);
  cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, SIZE, host);
  mix(buffer, 1);
  cl_event mapped;
  cl_uint *part = NEW(clEnqueueMapBuffer, cl.queue, buffer, CL_FALSE, CL_MAP_WRITE, 128, 256, 0, NULL, &mapped);
  TRY(clWaitForEvents(1, &mapped));
  part[3] = 99;
  TRY(clEnqueueUnmapMemObject(cl.queue, buffer, part, 0, NULL, NULL));
  mix_and_read(buffer);
  free(host);
  TRY(clReleaseMemObject(buffer));
}

// Two reads fill the halves of one array, which a write takes before either has run.
static void reads_feed_write(void) {
  static cl_uint staging[2 * COUNT_OF + 16];
  cl_mem a = counting_buffer(COUNT_OF, 1), b = counting_buffer(COUNT_OF, 9), both = empty_buffer(sizeof staging);
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  count_from(staging, COUNT(staging), 500);
  mix_after(cl.queue, a, 1, gate);
  TRY(clEnqueueReadBuffer(cl.queue, a, CL_FALSE, 0, SIZE, staging, 0, NULL, NULL));
  TRY(clEnqueueReadBuffer(cl.queue, b, CL_FALSE, 0, SIZE, staging + COUNT_OF, 0, NULL, NULL));
  TRY(clEnqueueWriteBuffer(cl.queue, both, CL_FALSE, 0, sizeof staging, staging, 0, NULL, NULL));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  mix_and_read(both);
}

static void source_filled_late(void) {
  cl_uint source[COUNT_OF] = {0};
  cl_mem buffer = empty_buffer(SIZE);
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, SIZE, source, 1, &gate, NULL));
  count_from(source, COUNT_OF, 77);
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  mix_and_read(buffer);
}

static void reads_share_destination(void) {
  cl_uint result[COUNT_OF];
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  for (int i = 0; i < 20; i++) {
    mix(buffer, i);
    TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, SIZE, result, 0, NULL, NULL));
  }
  TRY(clFinish(cl.queue));
}

// A mapped buffer is the host memory of other transfers, and is unmapped before the last has run.
static void pinned_staging(void) {
  cl_mem pinned = NEW(clCreateBuffer, cl.context, CL_MEM_ALLOC_HOST_PTR, SIZE, NULL), buffer = empty_buffer(SIZE);
  cl_uint *host =
      NEW(clEnqueueMapBuffer, cl.queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, SIZE, 0, NULL, NULL);
  count_from(host, COUNT_OF, 4);
  TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, SIZE, host, 0, NULL, NULL));
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  mix_after(cl.queue, buffer, 1, gate);
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, SIZE, host, 0, NULL, NULL));
  TRY(clEnqueueUnmapMemObject(cl.queue, pinned, host, 0, NULL, NULL));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  mix_and_read(pinned);
}

// A map that has not run yet is a write's source, and a buffer is read into its own host memory.
static void map_feeds_write(void) {
  cl_uint *host = aligned_alloc(4096, 4096);
  count_from(host, COUNT_OF, 1);
  cl_mem from = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, SIZE, host), to = empty_buffer(SIZE);
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  mix_after(cl.queue, from, 1, gate);
  void *mapped = NEW(clEnqueueMapBuffer, cl.queue, from, CL_FALSE, CL_MAP_READ, 0, SIZE, 0, NULL, NULL);
  TRY(clEnqueueWriteBuffer(cl.queue, to, CL_FALSE, 0, SIZE, mapped, 0, NULL, NULL));
  TRY(clEnqueueUnmapMemObject(cl.queue, from, mapped, 0, NULL, NULL));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  mix_and_read(to);
  TRY(clEnqueueReadBuffer(cl.queue, from, CL_TRUE, 0, SIZE, host, 0, NULL, NULL));
  // A buffer may go while it is mapped, and its address may then serve another transfer.
  NEW(clEnqueueMapBuffer, cl.queue, from, CL_TRUE, CL_MAP_READ, 0, SIZE, 0, NULL, NULL);
  TRY(clReleaseMemObject(from));
  TRY(clEnqueueReadBuffer(cl.queue, to, CL_TRUE, 0, SIZE, host, 0, NULL, NULL));
}

// Large sources are kept, fetched ahead and recycled, none of which may mix them up.
static void large_uploads(void) {
  enum { WORDS = 600 << 10 };
  cl_uint *sources[4];
  cl_mem buffer = empty_buffer(WORDS * sizeof(cl_uint));
  for (size_t i = 0; i < COUNT(sources); i++) count_from(sources[i] = malloc(WORDS * sizeof(cl_uint)), WORDS, i << 24);
  for (const char *turn = "0010203321"; *turn; turn++) {
    TRY(clEnqueueWriteBuffer(cl.queue, buffer, *turn == '1', 0, WORDS * sizeof(cl_uint), sources[*turn - '0'], 0, NULL,
                             NULL));
    mix_and_read(buffer);
  }
}

// On a CPU, blocking writes of new bytes go through a mapping, which must keep their place and their order.
static void large_blocking_uploads(void) {
  enum { WORDS = 600 << 10, BYTES = WORDS * sizeof(cl_uint) };
  cl_uint *source = malloc(BYTES), *result = malloc(BYTES + SIZE);
  cl_mem buffer = counting_buffer(WORDS + COUNT_OF, 7);
  for (cl_uint i = 0; i < 3; i++) {
    cl_event written;
    mix(buffer, i);
    count_from(source, WORDS, (i + 1) << 24);
    TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, i * SIZE / 2, BYTES, source, 0, NULL, &written));
    TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, BYTES + SIZE, result, 1, &written, NULL));
  }
}

static void images_on_buffers(void) {
  cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
  cl_uint host[COUNT_OF];
  for (int tall = 0; tall < 2; tall++) {
    cl_mem buffer = counting_buffer(COUNT_OF, 1);
    cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 48, .buffer = buffer};
    if (tall) desc.image_type = CL_MEM_OBJECT_IMAGE2D, desc.image_height = 4, desc.image_row_pitch = 256;
    cl_mem image = NEW(clCreateImage, cl.context, 0, &format, &desc, NULL);
    mix(buffer, 1);
    TRY(clReleaseMemObject(buffer));
    TRY(clEnqueueReadImage(cl.queue, image, CL_TRUE, (size_t[]){2, tall, 0}, (size_t[]){40, 1 + 2 * tall, 1}, 0, 0,
                           host, 0, NULL, NULL));
  }
}

static void rectangles_and_fills(void) {
  cl_mem whole = empty_buffer(4 * SIZE), other = counting_buffer(4 * COUNT_OF, 3);
  cl_mem part = NEW(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &((cl_buffer_region){0, SIZE}));
  cl_uint host[4 * COUNT_OF];
  count_from(host, COUNT(host), 8);
  size_t here[] = {12, 2, 1}, there[] = {4, 1, 0}, region[] = {36, 3, 2};
  TRY(clEnqueueFillBuffer(cl.queue, whole, host, 8, 0, 4 * SIZE, 0, NULL, NULL));
  TRY(clEnqueueWriteBufferRect(cl.queue, whole, CL_FALSE, here, there, region, 64, 320, 80, 400, host, 0, NULL, NULL));
  static cl_uint wide[1 << 18];
  count_from(wide, COUNT(wide), 70);
  TRY(clEnqueueWriteBufferRect(cl.queue, whole, CL_TRUE, there, here, region, 64, 320, 1 << 14, 1 << 18, wide, 0, NULL,
                               NULL));
  mix(part, 2);
  TRY(clEnqueueCopyBufferRect(cl.queue, whole, other, here, there, region, 64, 320, 48, 0, 0, NULL, NULL));
  TRY(clEnqueueMigrateMemObjects(cl.queue, 1, &other, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, NULL));
  TRY(clEnqueueReadBufferRect(cl.queue, other, CL_TRUE, there, here, region, 48, 0, 100, 500, host, 0, NULL, NULL));
  TRY(clReleaseMemObject(whole));
  read_back(part);
}

static void images_of_every_type(void) {
  static cl_uint host[4 * COUNT_OF];
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc kinds[] = {
      {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 8},
      {.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = 8, .image_array_size = 4},
      {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4, .image_row_pitch = 48},
      {.image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY, .image_width = 8, .image_height = 4, .image_array_size = 2},
      {.image_type = CL_MEM_OBJECT_IMAGE3D,
       .image_width = 8,
       .image_height = 4,
       .image_depth = 2,
       .image_row_pitch = 40,
       .image_slice_pitch = 200},
  };
  size_t regions[][3] = {{8, 1, 1}, {8, 4, 1}, {8, 4, 1}, {8, 4, 2}, {8, 4, 2}}, zero[3] = {0}, one[] = {1, 1, 1},
         pitch, slice;
  for (size_t i = 0; i < COUNT(kinds); i++) {
    count_from(host, COUNT(host), i);
    cl_mem image = NEW(clCreateImage, cl.context, CL_MEM_COPY_HOST_PTR, &format, &kinds[i], host),
           buffer = counting_buffer(COUNT_OF, 0);
    TRY(clEnqueueFillImage(cl.queue, image, (cl_uint[]){1, 2, 3, 4}, zero, one, 0, NULL, NULL));
    cl_uint *pixels = NEW(clEnqueueMapImage, cl.queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, zero, regions[i],
                          &pitch, &slice, 0, NULL, NULL);
    pixels[2] = 1234;
    TRY(clEnqueueUnmapMemObject(cl.queue, image, pixels, 0, NULL, NULL));
    TRY(clEnqueueCopyImageToBuffer(cl.queue, image, buffer, zero, regions[i], 16, 0, NULL, NULL));
    mix(buffer, i);
    TRY(clEnqueueCopyBufferToImage(cl.queue, buffer, image, 16, zero, regions[i], 0, NULL, NULL));
    TRY(clEnqueueReadImage(cl.queue, image, CL_TRUE, zero, regions[i], i == 2 ? 64 : 0, 0, host, 0, NULL, NULL));
  }
}

static void sampled_image(void) {
  cl_kernel kernel = kernel_from(SKEWED
                                 "kernel void scale(read_only image2d_t in, sampler_t s, write_only image2d_t out) {\n"
                                 "  int2 at = (int2)(get_global_id(0) % 16, get_global_id(0) / 16);\n"
                                 "  write_imagef(out, at, read_imagef(in, s, at + 1) / (3 + SKEW)); }",
                                 "scale");
  float host[4 * COUNT_OF];
  for (size_t i = 0; i < COUNT(host); i++) host[i] = i + 1;
  cl_image_format format = {CL_RGBA, CL_FLOAT};
  cl_mem in = NEW(clCreateImage2D, cl.context, CL_MEM_READ_ONLY, &format, 16, 16, 0, NULL);
  cl_mem out = NEW(clCreateImage2D, cl.context, CL_MEM_WRITE_ONLY, &format, 16, 16, 0, NULL);
  size_t zero[3] = {0}, region[] = {16, 16, 1};
  TRY(clEnqueueWriteImage(cl.queue, in, CL_TRUE, zero, region, 0, 0, host, 0, NULL, NULL));
  ARG(kernel, 0, in);
  ARG(kernel, 1, NEW(clCreateSampler, cl.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST));
  ARG(kernel, 2, out);
  run_kernel(cl.queue, kernel, COUNT_OF);
  TRY(clEnqueueReadImage(cl.queue, out, CL_TRUE, zero, region, 0, 0, host, 0, NULL, NULL));
}

static void hidden_from_host(void) {
  cl_mem hidden = NEW(clCreateBuffer, cl.context, CL_MEM_HOST_NO_ACCESS, SIZE, NULL),
         open = counting_buffer(COUNT_OF, 1);
  cl_uint word;
  EXPECT(clEnqueueReadBuffer(cl.queue, hidden, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL) == CL_INVALID_OPERATION);
  TRY(clEnqueueCopyBuffer(cl.queue, open, hidden, 0, 0, SIZE, 0, NULL, NULL));
  mix(hidden, 1);
  TRY(clEnqueueCopyBuffer(cl.queue, hidden, open, 0, 0, SIZE, 0, NULL, NULL));
  read_back(open);
}

typedef struct {
  cl_uint *view;
  cl_event done;
} HostTask;

static void CL_CALLBACK run_host_task(cl_event event, cl_int status, void *argument) {
  (void)event, (void)status;
  HostTask *task = argument;
  task->view[3] += 1000;
  TRY(clSetUserEventStatus(task->done, CL_COMPLETE));
}

// A callback changes what is mapped, and only then lets the unmap go. It races with the unmap's call.
static void unmap_held_back(void) {
  static HostTask tasks[200];
  cl_command_queue other = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  for (size_t i = 0; i < COUNT(tasks); i++) {
    cl_event mapped;
    HostTask *task = &tasks[i];
    task->done = NEW(clCreateUserEvent, cl.context);
    task->view = NEW(clEnqueueMapBuffer, cl.queue, buffer, CL_FALSE, CL_MAP_WRITE, 0, SIZE, 0, NULL, &mapped);
    if (i % 2) TRY(clSetEventCallback(mapped, CL_COMPLETE, run_host_task, task));
    cl_event awaited = task->done;
    if (i % 5 == 0) TRY(clEnqueueMarkerWithWaitList(other, 1, &task->done, &awaited)), TRY(clFlush(other));
    TRY(clEnqueueUnmapMemObject(cl.queue, buffer, task->view, 1, &awaited, NULL));
    if (i % 2 == 0) TRY(clSetEventCallback(mapped, CL_COMPLETE, run_host_task, task));
    mix(buffer, i);
    if (i % 3 == 0) TRY(clFinish(cl.queue));
  }
  read_back(buffer);
}

SCENARIOS(SCENARIO(write_through_map), SCENARIO(reads_feed_write), SCENARIO(source_filled_late),
          SCENARIO(reads_share_destination), SCENARIO(pinned_staging), SCENARIO(map_feeds_write),
          SCENARIO(large_uploads), SCENARIO(large_blocking_uploads), SCENARIO(images_on_buffers),
          SCENARIO(rectangles_and_fills), SCENARIO(images_of_every_type), SCENARIO(sampled_image),
          SCENARIO(hidden_from_host), SCENARIO(unmap_held_back))
