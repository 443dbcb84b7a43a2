// Sources, binaries and other lists that a program is made from. They are kept under --no-data too.
#include "hooks.h"

static void store(Call *c, word position, word address, word size) {
  emit_bytes(c->thread, linear(address, size));
  emit_memory(c->thread, ROLE_ELEMENT, 0, linear(position, size));
}

static word item(word list, word i) { return list ? ((const word *)list)[i] : 0; }

void store_texts(Call *c, word count, word strings, word lengths) {
  for (word i = 0; i < count; i++) {
    word text = item(strings, i), length = item(lengths, i);
    word size = !text ? 0 : length ? length : strlen((const char *)text);
    store(c, i, text, size);
    emit_text(c->thread, text, size);
  }
}

void store_binaries(Call *c, word count, word binaries, word lengths) {
  for (word i = 0; i < count; i++)
    if (item(binaries, i)) store(c, i, item(binaries, i), item(lengths, i));
}

void store_il(Call *c, word il, word length) { store(c, 0, il, length); }

// This runs before the call, because a build that fails is worth replaying too.
void store_header_names(Call *c, word count, word names) {
  if (array_span(c, names, count, sizeof(word)).size == SPAN_UNREAD) return;
  for (word i = 0; i < count; i++) {
    Span name = string_span(c, item(names, i));
    if (name.size == SPAN_UNREAD) return;
    store(c, i, name.address, name.size);
    emit_text(c->thread, name.address, name.size + 1);
  }
}

// Binaries that the driver hands out are what links a later clCreateProgramWithBinary to its source.
void store_built_binaries(Call *c, word program, word name, word value, word size) {
  word sizes[256], written = 0;
  if (name != CL_PROGRAM_BINARIES || !value ||
      DRIVER(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, (word)sizes, (word)&written))
    return;
  word count = least(written, size) / sizeof(word);
  store_binaries(c, count, value, (word)sizes);
  for (word i = 0; i < count; i++)
    if (item(value, i)) binary_handed_out(item(value, i), sizes[i]);
}

// The recorder reads the included files, which the program is free to delete once the call returns.
void build_ended(Call *c, word program) {
  bool failed = c->status == CL_BUILD_PROGRAM_FAILURE || c->status == CL_COMPILE_PROGRAM_FAILURE ||
                c->status == CL_LINK_PROGRAM_FAILURE;
  if (failed && program) describe_failed_build(c, program);
  ring_drain(c->thread);
}
