/* Each set of passes that this processor runs, and the eight-lane source, against the portable one.
 */
#include "check.h"
#include "numerics/linalg.h"
#include "surrogate/layers.h"

extern const fq_layer_kernels fq_layer_kernels_eight_lanes;

/* The outputs, the gradients in the inputs, and those in the weights, end to end. */
static double *run(fq_layers *layers, const fq_layer_kernels *kernels, size_t count,
                   const double *x, fq_arena *arena) {
  double *result = fq_vector(arena, count * (layers->n_out + layers->n_in) + layers->n_weights);
  double *sums = fq_vector(arena, layers->n_sums);
  layers->kernels = kernels;
  fq_pass pass = fq_pass_over(layers, count, x, fq_vector(arena, fq_pass_doubles(layers, count)));
  fq_layers_forward(layers, &pass);
  fq_copy_rows(count, layers->n_out, pass.y, fq_padded(layers->n_out), result, layers->n_out);
  fq_layers_backward(layers, &pass, NULL, true);
  fq_copy_rows(count, layers->n_in, pass.x_bar, fq_padded(layers->n_in),
               result + count * layers->n_out, layers->n_in);
  fq_layers_backward(layers, &pass, sums, false);
  fq_layers_gradient(layers, sums, result + count * (layers->n_out + layers->n_in));
  return result;
}

/* Against the same set's other passes, to the bit. */
static void check_abreast(fq_layers *layers, size_t count, const double *x, const double *expected,
                          fq_arena *arena) {
  size_t n_in = layers->n_in;
  size_t n_out = layers->n_out;
  fq_batch batch = {count,
                    x,
                    fq_vector(arena, n_in),
                    .y = fq_matrix(arena, count, n_out),
                    fq_vector(arena, count),
                    fq_matrix(arena, count, n_in)};
  double *work = fq_vector(arena, fq_pass_doubles(layers, fq_min(count, FQ_BLOCK)));
  size_t done = layers->kernels->abreast(layers, &batch, work);
  assert_in_range(count - done, 0, 15);
  assert_memory_equal(batch.y, expected, done * n_out * sizeof *x);
  assert_memory_equal(batch.x_bar, expected + count * n_out, done * n_in * sizeof *x);
  for (size_t i = 0; i < done; i++)
    assert_near(2 * batch.half_square[i] / fq_dot(n_out, batch.y + i * n_out, batch.y + i * n_out),
                1, 1e-14);
}

static void random_networks_agree(void **state) {
  fdnnuq_random random = fq_random_stream(1, "kernels", 0);
  for (int trial = 0; trial < 300; trial++) {
    FQ_SCRATCH(arena);
    size_t count = 1 + fq_random_below(&random, trial % 2 ? 4 : 30);
    fq_network_shape shape = {2 + fq_random_below(&random, 5),
                              trial % 3 ? 1 + fq_random_below(&random, 40) : 16,
                              trial % 5 ? fq_random_uniform(&random) : 1,
                              NAN,
                              0.3,
                              (int)fq_random_below(&random, 2)};
    fq_layers layers;
    size_t n_in = 1 + fq_random_below(&random, 40);
    size_t n_out = 1 + fq_random_below(&random, 40);
    assert_ok(fq_layers_create(&layers, &shape, n_in, n_out, fq_random_below(&random, 3), &arena));
    double *weights = fq_vector(&arena, layers.n_weights);
    double *x = fq_matrix(&arena, count, n_in);
    fq_random_normals(&random, count * n_in, x);
    fq_random_normals(&random, layers.n_weights, weights);
    fq_scale(layers.n_weights, 0.2, weights);
    fq_layers_set(&layers, weights);
    const double *expected = run(&layers, &fq_layer_kernels_portable, count, x, &arena);
    check_abreast(&layers, count, x, expected, &arena);
    size_t size = count * (n_in + n_out) + layers.n_weights;
    double tolerance = 1e-13 * sqrt(fq_dot(size, expected, expected));
    for (fq_simd set = FQ_SIMD_PORTABLE; set <= fq_simd_best(); set++) {
      const double *got =
          run(&layers, set ? FQ_SIMD_PICK(fq_layer_kernels, set) : &fq_layer_kernels_eight_lanes,
              count, x, &arena);
      for (size_t i = 0; i < size; i++)
        assert_near(got[i], expected[i], tolerance);
      check_abreast(&layers, count, x, got, &arena);
    }
  }
}

TEST_MAIN(TEST(random_networks_agree))
