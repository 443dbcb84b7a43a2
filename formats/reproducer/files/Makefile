# Needs a C compiler and OpenCL's headers and loader. For an SDK elsewhere, set CPPFLAGS=-I... and LDFLAGS=-L...
CFLAGS ?= -O2 -Wall -Wextra

SOURCES = main.c start.c program.c memory.c kernel.c compare.c

reproducer: $(SOURCES) support.h internal.h
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES) -lOpenCL -lm

run: reproducer
	./reproducer $(ARGS)

clean:
	rm -f reproducer

.PHONY: run clean
