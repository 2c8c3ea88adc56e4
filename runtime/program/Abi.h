/* The symbols that the compiler's object file gives the runner. */
#ifndef TRAINC_RUNTIME_PROGRAM_ABI_H
#define TRAINC_RUNTIME_PROGRAM_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the tasks [begin, end) of one launch. Tasks are independent, and the result is the same
   however they are divided among threads. `scratch` is the calling thread's own, aligned to 64
   bytes; it holds nothing from one call to the next. */
typedef void (*TraincKernel)(void *const *arguments, int64_t begin, int64_t end, void *scratch);

extern const TraincKernel trainc_kernels[];
/* Read-only tensors, aligned to 64 bytes. */
extern const unsigned char trainc_constants[];
/* A fat binary with the GPU kernels as a cubin and as PTX, uncompressed. Empty on the CPU. */
extern const unsigned char trainc_cuda_image[];
/* The manifest (see Manifest.h), as JSON that ends in a zero byte. */
extern const char trainc_manifest[];

#ifdef __cplusplus
}
#endif

#endif
