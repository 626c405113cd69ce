// Infers the rate and the capacity of logistic growth from eight noisy counts.
#include <fdnnuq.hpp>
#include <iostream>

int main(int argc, char **argv) try {
  const double start = 0.5;
  fdnnuq::model model(2, 8, [start](fdnnuq::input x, fdnnuq::output y) {
    double rate = x[0], capacity = x[1], u = start;
    for (double &day : y) {
      for (int step = 0; step < 100; step++)
        u += (0.01 * rate) * (u * (1 - u / capacity));
      day = u;
    }
  });
  fdnnuq::prior prior;
  prior.add("rate", "uniform", 0.1, 2).add("capacity", "lognormal", 2, 0.5);
  const std::vector<double> data = {1.05, 2.15, 3.56, 5.69, 7.59, 8.73, 9.66, 9.52};

  auto posterior = fdnnuq::infer(model, prior, fdnnuq::gaussian(data, 0.2), "seed=1");
  std::cout << posterior.summary();
  if (argc > 1)
    posterior.write(argv[1]);
} catch (const fdnnuq::unreliable &failure) {
  std::cerr << failure.result.summary();
  return 1;
} catch (const std::exception &failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
