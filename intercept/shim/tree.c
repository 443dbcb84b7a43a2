// An ordered set, on the C library's balanced trees.
#include "shim.h"

#include <search.h>

static int order(const void *first, const void *second) {
  const Key *a = first, *b = second;
  if (a->address != b->address) return a->address < b->address ? -1 : 1;
  return (a->serial > b->serial) - (a->serial < b->serial);
}

void tree_add(Tree *tree, Key *member) {
  if (!tsearch(member, &tree->root, order)) out_of_memory();
}

void tree_remove(Tree *tree, Key *member) { tdelete(member, &tree->root, order); }

typedef struct {
  Key from;
  const void *found;
} Search;

// The last member at which a descent turns left is the one that it looks for.
static int descend(const void *search, const void *member) {
  if (order(search, member) > 0) return 1;
  ((Search *)search)->found = member;
  return -1;
}

void *tree_from(Tree *tree, word address, word serial) {
  Search search = {{address, serial}, NULL};
  tfind(&search, &tree->root, descend);
  return (void *)search.found;
}
