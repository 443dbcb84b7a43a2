// Entries are overwritten and never removed: drivers reuse addresses, which bounds their number.
#include "shim.h"

static struct Entry *find(const Table *table, word key) {
  word i = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
  for (;; i++) {
    struct Entry *e = &table->entries[i & (table->capacity - 1)];
    if (e->key == key || !e->key) return e;
  }
}

word table_get(const Table *table, word key) { return table->capacity && key ? find(table, key)->value : 0; }

word *table_slot(Table *table, word key) {
  if (table->used >= table->capacity / 2) {
    Table old = *table;
    table->capacity = most(64, old.capacity * 2);
    table->entries = allocate(NULL, table->capacity * sizeof *table->entries);
    for (word i = 0; i < old.capacity; i++)
      if (old.entries[i].key) *find(table, old.entries[i].key) = old.entries[i];
    free(old.entries);
  }
  struct Entry *e = find(table, key);
  table->used += !e->key;
  e->key = key;
  return &e->value;
}
