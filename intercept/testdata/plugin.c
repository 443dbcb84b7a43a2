// A library whose function is named NAME and has a frame of FRAME bytes.
static void NAME(void (*function)(void)) {
  volatile char frame[FRAME] = {0};
  function();
  frame[0]++;
}

void (*entry)(void (*)(void)) = NAME;
