// Entries are overwritten and never removed: drivers reuse addresses, which bounds their number.
#include "shim.h"

typedef struct {
  word key, value;
} Entry;

// An outgrown array is kept, because a reader may still be in it. All of them together are smaller than the last.
typedef struct Entries {
  struct Entries *outgrown;
  word capacity;
  Entry at[];
} Entries;

static Entry *find(Entries *entries, word key) {
  for (word i = spread(key) >> 32;; i++) {
    Entry *e = &entries->at[i & (entries->capacity - 1)];
    word found = LOAD(e->key);
    if (found == key || !found) return e;
  }
}

word table_get(const Table *table, word key) {
  Entries *entries = LOAD(table->entries);
  Entry *e = entries && key ? find(entries, key) : NULL;
  return e && LOAD(e->key) == key ? LOAD(e->value) : 0;
}

word *table_slot(Table *table, word key) {
  Entries *old = table->entries;
  word capacity = old ? old->capacity : 0;
  if (table->used >= capacity / 2) {
    word grown = most(64, 2 * capacity);
    Entries *entries = allocate(sizeof *entries + grown * sizeof(Entry));
    entries->outgrown = old, entries->capacity = grown;
    for (word i = 0; i < capacity; i++)
      if (old->at[i].key) *find(entries, old->at[i].key) = old->at[i];
    STORE(table->entries, entries);
  }
  Entry *e = find(table->entries, key);
  table->used += !e->key;
  STORE(e->key, key);
  return &e->value;
}

void table_free(Table *table) {
  for (Entries *entries; (entries = table->entries); free(entries)) table->entries = entries->outgrown;
  table->used = 0;
}

// FNV-1a, which makes a key of a name or a binary.
word hash_bytes(const void *bytes, word size) {
  word hash = UINT64_C(0xcbf29ce484222325);
  for (word i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
  return hash;
}
