// A program whose device time the tests trace to functions and lines, through templates and inlining.
#include "cltest.h"

namespace app {

const size_t items = 4096;

template <int Times>
inline void smooth(cl_kernel kernel) {
  for (int i = 0; i < Times; i++)
    TRY(clEnqueueNDRangeKernel(cl.queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr)); // in smooth
}

struct Solver {
  cl_kernel relax, norm;
  __attribute__((noinline)) void step() {
    smooth<3>(relax); // calls smooth
    TRY(clFlush(cl.queue));
  }
  __attribute__((noinline)) void check() {
    TRY(clEnqueueNDRangeKernel(cl.queue, norm, 1, nullptr, &items, nullptr, 0, nullptr, nullptr)); // in check
    TRY(clFinish(cl.queue));
  }
};

} // namespace app

int main() {
  open_cl();
  app::Solver solver{kernel_from("kernel void relax(global uint *a) { a[get_global_id(0)] *= 3; }", "relax"),
                     kernel_from("kernel void norm(global uint *a) { a[get_global_id(0)] += 1; }", "norm")};
  cl_mem buffer = counting_buffer(app::items, 0);
  ARG(solver.relax, 0, buffer);
  ARG(solver.norm, 0, buffer);
  for (int i = 0; i < 5; i++) solver.step();
  solver.check();
}
