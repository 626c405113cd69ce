/* Making the compiler specialise a function for sizes that it knows. */
#ifndef FQ_BASE_INLINE_H
#define FQ_BASE_INLINE_H

/* With a check on every access, unrolled code would take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define FQ_INLINE static inline
#define FQ_UNROLL
#else
#define FQ_INLINE static inline __attribute__((always_inline))
#define FQ_UNROLL _Pragma("GCC unroll 8")
#endif

/* Calls an FQ_INLINE function whose first argument is a size, which is a constant if it is small.
 * A loop over two or three values costs several times as much as its arithmetic. */
#define FQ_SIZED(function, size, ...)                                                              \
  ((size) > 4    ? function(size, __VA_ARGS__)                                                     \
   : (size) == 4 ? function(4, __VA_ARGS__)                                                        \
   : (size) == 3 ? function(3, __VA_ARGS__)                                                        \
   : (size) == 2 ? function(2, __VA_ARGS__)                                                        \
                 : function(1, __VA_ARGS__))

#endif
