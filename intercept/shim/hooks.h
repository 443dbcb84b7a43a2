// The irregular work that trace/api/functions.api names, by the file that holds it.
#pragma once
#include "call.h"

// Half the size of the general entry. Cache lines that pass between two cores are much of this call's cost.
static inline void enter_argument(Call *c, word kernel, word index, word size, word value) {
  Span span = value_span(c, value, size);
  if (!likely(index < 1 << 16 && (!value || (span.size && span.size < 1 << 8))))
    return call_enter(c, (const word[]){kernel, index, size, value}, 4, &span, 1);
  const word local_size = size;
  if (!value) span = (Span){(word)&local_size, sizeof local_size}, size = 0;
  word length = (2 + span_words(span)) * sizeof(word), *record = ring_reserve(c->thread, length);
  record[0] = header(length, REC_ARGUMENT, index << 8 | size);
  put_span(record + 2, span);
  record[2] = kernel; // in place of the span's size
  record[1] = now();
  ring_publish(c->thread, length);
}

// routes.c
void bind_extension(Call *c, word platform, word name);

// describe.c
extern bool only_cpus;
void describe_context(Call *c);
void describe_sub_devices(Call *c, word parent, word devices, word capacity, word count);
void describe_image(Call *c);
void describe_failed_build(Call *c, word program);
void kernel_made(Call *c, word kernel, word name);
void kernels_made(Call *c, word kernels, word capacity, word count);
void launching(Call *c, word kernel, word work_dim, word global_size);
void launched(Call *c, word kernel);

// queue.c
word create_queue(Call *c, word context, word device, word properties, word errcode_ret);
word create_queue_from_list(Call *c, word context, word device, word properties, word errcode_ret);
word queue_info(Call *c, word queue, word name, word size, word value, word size_ret);
word set_queue_property(Call *c, word queue, word properties, word enable, word old_properties);

// event.c
word event_time(Call *c, word event, word name, word size, word value, word size_ret);
void hide_event_references(Call *c, word event, word name, word value);
void status_seen(Call *c, word event, word name, word value);
void time_seen(Call *c);
void gate_made(Call *c);
void gate_opening(Call *c, word event, word status);

// command.c
void command_prepare(Call *c, int kind, word queue, word blocking, word size, word num_events, word wait_list,
                     word *event);
void command_enqueued(Call *c);
// reveal records all that has ended. It is for wherever the program may learn of an end.
void reveal(Call *c, word ended_event);

// The events that the shim holds keep other objects alive, and show in their reference counts.
static inline void let_go(Call *c) { reveal(c, 0); }
static inline void let_go_if(Call *c, bool needed) {
  if (needed) let_go(c);
}
void let_go_soon(Call *c, word mem);

// shape.c
Shape rectangle(word ptr, word origin, word region, word row_pitch, word slice_pitch);
Shape pixels(word image, word ptr, word region, word row_pitch, word slice_pitch);
word color_size(Call *c, word image);
void buffer_contents(Call *c, word flags, word host_ptr, word size);
void image_contents(Call *c, word flags, word host_ptr, word width, word height, word depth, word row_pitch,
                    word slice_pitch);
void described_image_contents(Call *c, word flags, word host_ptr, word desc);

// transfer.c
void awaiting(Call *c, word queue);
void awaited(Call *c);
void sends(Call *c, Shape shape);
void receives(Call *c, Shape shape);
void copies(Call *c, word dst, word src, word size);
void mapped(Call *c, word mem, word flags, Shape shape);
void unmapping(Call *c, word mem, word ptr);
void unmapped(Call *c);

// svm.c
typedef enum { ORDINARY, COARSE, SHARED, DEVICE } MemoryKind;
void allocated(Call *c, word size, MemoryKind kind);
void freeing(Call *c, word address);
void freeing_later(Call *c, word count, word pointers, word *fn, word *user_data);

// program.c
void store_texts(Call *c, word count, word strings, word lengths);
void store_binaries(Call *c, word count, word binaries, word lengths);
void store_il(Call *c, word il, word length);
void store_header_names(Call *c, word count, word names);
void store_built_binaries(Call *c, word program, word name, word value, word size);
void build_ended(Call *c, word program);

// portable.c
word device_info(Call *c, word device, word name, word size, word value, word size_ret);
word create_from_binaries(Call *c, word context, word count, word devices, word lengths, word binaries, word statuses,
                          word errcode_ret);
void binary_handed_out(word address, word size);

// stack.c
void record_stack(Thread *t);

// callback.c
void watch_event(Call *c, word *fn, word *user_data);
void watch_destructor(Call *c, word *fn, word *user_data);
void watch_context(Call *c, word *fn, word *user_data);
void watch_mem(Call *c, word mem, word *fn, word *user_data);
void watch_program(Call *c, word *fn, word *user_data);
void watch_context_errors(Call *c, word *fn, word *user_data);
void watch_svm_free(word *fn, word *user_data);
