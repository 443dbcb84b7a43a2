# Needs a C compiler and OpenCL's headers and loader. For an SDK elsewhere, set CPPFLAGS=-I... and LDFLAGS=-L...
CFLAGS ?= -O2 -Wall -Wextra

reproducer: main.c support.c support.h
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ main.c support.c -lOpenCL -lm

run: reproducer
	./reproducer $(ARGS)

clean:
	rm -f reproducer

.PHONY: run clean
