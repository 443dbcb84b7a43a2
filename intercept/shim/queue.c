// Turns profiling on in every queue, and answers as if it had not.
#include "state.h"

Queue *all_queues;
static Table queues;

Queue *find_queue(word handle) { return (Queue *)table_get(&queues, handle); }

// Of a queue that it did not see made, the shim assumes the least.
Queue *add_queue(word handle) {
  pthread_mutex_lock(&objects_lock);
  word *slot = table_slot(&queues, handle);
  Queue *q = (Queue *)*slot;
  if (!q) {
    q = allocate(sizeof *q);
    q->out_of_order = true;
    q->next = all_queues;
    STORE(all_queues, q);
    STORE(*slot, (word)q);
  }
  pthread_mutex_unlock(&objects_lock);
  return q;
}

void queues_forget(void) { queues = (Table){0}, all_queues = NULL; }

// Creates the queue with the changed properties if there are any and the driver takes them.
static word create(Call *c, word context, word device, word asked, word changed, word flags, word errcode_ret) {
  word (*driver)(word, word, word, word) = c->fn;
  // Timing may be off now and come on later.
  bool force = changed && !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) && LOAD(control->profile_queues);
  word handle = force ? driver(context, device, changed, errcode_ret) : 0;
  if (!handle) force = false, handle = driver(context, device, asked, errcode_ret);
  if (!handle) return 0;
  Queue *q = add_queue(handle);
  pthread_mutex_lock(&objects_lock);
  q->device = device;
  q->forced = force;
  q->profiling = force || flags & CL_QUEUE_PROFILING_ENABLE;
  // Commands left from an earlier queue at this address are in no order with the new ones.
  STORE(q->out_of_order, flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE || q->count || LOAD(q->unfinished_transfers));
  q->any_gate = q->barrier_gate = (Gate){0};
  q->create = NULL;
  pthread_mutex_unlock(&objects_lock);
  return handle;
}

word create_queue(Call *c, word context, word device, word properties, word errcode_ret) {
  return create(c, context, device, properties, properties | CL_QUEUE_PROFILING_ENABLE, properties, errcode_ret);
}

word create_queue_from_list(Call *c, word context, word device, word properties, word errcode_ret) {
  word size = properties ? list_span(c, properties).size : 0, changed[MAX_QUEUE_PROPERTIES + 3] = {0}, at = 0;
  if (size > sizeof(word) * MAX_QUEUE_PROPERTIES) return create(c, context, device, properties, 0, 0, errcode_ret);
  if (size) memcpy(changed, (const void *)properties, size);
  while (changed[at] && changed[at] != CL_QUEUE_PROPERTIES) at += 2;
  word flags = changed[at + 1];
  changed[at] = CL_QUEUE_PROPERTIES;
  changed[at + 1] |= CL_QUEUE_PROFILING_ENABLE;
  word handle = create(c, context, device, properties, (word)changed, flags, errcode_ret);
  Queue *q = find_queue(handle);
  if (q && q->forced) {
    q->create = c->fn, q->context = context, q->has_list = size;
    if (size) memcpy(q->asked, (const void *)properties, size);
  }
  return handle;
}

word queue_info(Call *c, word queue, word name, word size, word value, word size_ret) {
  word (*driver)(word, word, word, word, word) = c->fn;
  Queue *q = find_queue(queue);
  if (name == CL_QUEUE_REFERENCE_COUNT) let_go(c);
  // Drivers differ on empty lists and short buffers, so the answer comes from a twin made as the program asked.
  if (name == CL_QUEUE_PROPERTIES_ARRAY && q && q->create && !(int32_t)driver(queue, name, 0, 0, (word) & (word){0})) {
    word twin = q->create(q->context, q->device, q->has_list ? (word)q->asked : 0, (word) & (int32_t){0});
    word status = driver(twin ? twin : queue, name, size, value, size_ret);
    if (twin) DRIVER(clReleaseCommandQueue, twin);
    return status;
  }
  word status = driver(queue, name, size, value, size_ret);
  if (!(int32_t)status && name == CL_QUEUE_PROPERTIES && q && q->forced && value && size)
    *(uint8_t *)value &= ~CL_QUEUE_PROFILING_ENABLE;
  return status;
}

word set_queue_property(Call *c, word queue, word properties, word enable, word old_properties) {
  word (*driver)(word, word, word, word) = c->fn;
  Queue *q = find_queue(queue);
  bool keep = q && q->profiling && !enable && properties & CL_QUEUE_PROFILING_ENABLE;
  word status = driver(queue, keep ? properties & ~CL_QUEUE_PROFILING_ENABLE : properties, enable, old_properties);
  if ((int32_t)status || !q) return status;
  if (q->forced && old_properties) *(word *)old_properties &= ~CL_QUEUE_PROFILING_ENABLE;
  if (properties & CL_QUEUE_PROFILING_ENABLE) q->forced = keep, q->profiling = keep || enable;
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) STORE(q->out_of_order, true);
  return status;
}
