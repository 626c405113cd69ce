#include <fdnnuq.hpp>

#include <atomic>
#include <cmath>
#include <cstring>
#include <thread>

extern "C" {
#include "check.h"
}

namespace {

struct diverged {
  int code;
};

template <class Exception, class Body> Exception caught(Body body) {
  try {
    body();
  } catch (const Exception &exception) {
    return exception;
  }
  throw std::logic_error("nothing was thrown");
}

bool mentions(const std::exception &exception, const char *text) {
  return std::strstr(exception.what(), text) != nullptr;
}

void identity(fdnnuq::input x, fdnnuq::output y) {
  y[0] = x[0];
}

/* Prior N(3, 1) and a datum of 1 with sd 1 give the posterior N(2, 1/2). */
fdnnuq::problem conjugate(const fdnnuq::model &model) {
  return {model, fdnnuq::prior().add("x", "normal", 3, 1), fdnnuq::gaussian({1.0}, 1.0)};
}

void lambdas_give_the_closed_form(void **) {
  fdnnuq::likelihood custom(
      [](const double *, const double *y) { return -0.5 * (y[0] - 1) * (y[0] - 1); });
  fdnnuq::model model(1, 1, identity);
  for (const auto &problem :
       {conjugate(model),
        fdnnuq::problem(model, fdnnuq::prior().add("x", "normal", 3, 1), custom)}) {
    fdnnuq::posterior posterior = fdnnuq::infer(problem, fdnnuq::options().set("seed", 3));
    assert_near(posterior.measure("mean")[0], 2, 0.1);
    assert_near(posterior.measure("sd")[0], std::sqrt(0.5), 0.08);
    assert_true(posterior.labels() == std::vector<std::string>{"x"});
    assert_true(posterior.stat("min_ess") >= 1000);
  }
}

void draws_outlive_the_posterior_and_survive_a_file(void **) {
  const std::filesystem::path path = scratch_path("it's a file.nc");
  const fdnnuq::draws draws = [&] {
    auto posterior = fdnnuq::infer(conjugate({1, 1, identity}), "chains=5");
    posterior.write(path);
    return posterior.draws();
  }();
  const fdnnuq::draws again = fdnnuq::posterior::read(path).draws();
  assert_int_equal(draws.chains, 5);
  assert_true(std::equal(draws.begin(), draws.end(), again.begin(), again.end()));
  assert_true(draws(1, 2, 0) == draws.values[draws.length + 2]);
}

void an_exception_keeps_its_type_from_any_thread(void **) {
  for (const char *settings : {"workers=1", "workers=3"}) {
    std::atomic<int> calls{0};
    auto fail_later = [&](fdnnuq::input x, fdnnuq::output y) {
      if (++calls == 20)
        throw diverged{42};
      y[0] = x[0];
    };
    auto problem = conjugate(fdnnuq::model(1, 1, fail_later, "thread_safe=true"));
    assert_int_equal(caught<diverged>([&] { fdnnuq::infer(problem, settings); }).code, 42);
    assert_true(calls < 40);
    assert_true(fdnnuq::infer(problem, settings).stat("solves") > 0);
  }
}

void threads_that_share_a_model_get_their_own_exceptions(void **) {
  fdnnuq::model model(
      1, 1, [](fdnnuq::input x, fdnnuq::output) { throw diverged{int(x[0])}; }, "thread_safe=true");
  std::atomic<int> wrong{0};
  auto work = [&](int code) {
    for (int i = 0; i < 200; i++)
      wrong += caught<diverged>([&] { model({double(code)}); }).code != code;
  };
  std::thread other(work, 1);
  work(2);
  other.join();
  assert_int_equal(wrong, 0);
}

void no_solution_rejects_a_point_through_nested_models(void **) {
  fdnnuq::model inner(1, 1, [](fdnnuq::input x, fdnnuq::output y) {
    if (x[0] > 3)
      throw fdnnuq::no_solution("too hot");
    y[0] = x[0];
  });
  fdnnuq::model outer(1, 1, [inner](fdnnuq::input x, fdnnuq::output y) { y[0] = inner(x)[0]; });
  assert_true(mentions(caught<fdnnuq::no_solution>([&] { outer({4.0}); }), "too hot"));
  const fdnnuq::draws draws = fdnnuq::infer(conjugate(outer), "allow_failures=true").draws();
  assert_true(*std::max_element(draws.begin(), draws.end()) <= 3);
}

void errors_and_unreliable_results_are_thrown(void **) {
  fdnnuq::model model(1, 1, identity);
  auto typo = caught<fdnnuq::error>([&] { fdnnuq::infer(conjugate(model), "sed=1"); });
  assert_true(typo.status() == FDNNUQ_ERROR_OPTION && mentions(typo, "seed"));
  assert_true(mentions(caught<fdnnuq::error>([&] { model({1.0, 2.0}); }), "x has 2 values"));
  assert_true(mentions(caught<fdnnuq::error>([] { fdnnuq::model()({1.0}); }), "NULL"));
  auto brief = caught<fdnnuq::unreliable>([&] { fdnnuq::infer(conjugate(model), "draws=20"); });
  assert_int_equal(brief.result.draws().length, 20);
  assert_true(brief.result.verdict().first & FDNNUQ_VERDICT_ESS);
}

void progress_may_throw(void **) {
  auto problem = conjugate({1, 1, identity});
  problem.on_progress([](const fdnnuq::progress &) -> bool { throw diverged{7}; });
  assert_int_equal(caught<diverged>([&] { fdnnuq::infer(problem); }).code, 7);
}

void captures_last_as_long_as_c_holds_the_model(void **) {
  auto factor = std::make_shared<double>(2);
  const std::weak_ptr<double> watch = factor;
  fdnnuq::model model(
      1, 1, [factor = std::move(factor)](auto x, auto y) { y[0] = *factor * x[0]; },
      [only = std::make_unique<double>(2)](auto, auto v, auto jt_v) { jt_v[0] = *only * v[0]; });
  assert_near(model.adjoint({1.0}, {3.0})[0], 6, 0);
  fdnnuq::problem problem = conjugate(model);
  model = {};
  double logp = 0, x = 0.5;
  fdnnuq::call(fdnnuq_problem_log_posterior, problem, &x, &logp);
  assert_near(logp, -0.5 * 2.5 * 2.5 - std::log(2 * M_PI), 1e-12);
  assert_false(watch.expired());
  problem = {};
  assert_true(watch.expired());
}

void options_are_quoted_and_any_call_is_reachable(void **) {
  const std::filesystem::path journal = scratch_path("a \\ 'b'.journal");
  fdnnuq::infer(conjugate({1, 1, identity}), fdnnuq::options().set("journal", journal));
  auto runs = fdnnuq::make<fdnnuq::handle<fdnnuq_runs>>(fdnnuq_runs_open, journal);
  size_t count = 0;
  fdnnuq::call(fdnnuq_runs_sizes, runs, &count, nullptr, nullptr);
  assert_true(count > 0);
}

} // namespace

TEST_MAIN(TEST(lambdas_give_the_closed_form), TEST(draws_outlive_the_posterior_and_survive_a_file),
          TEST(an_exception_keeps_its_type_from_any_thread),
          TEST(threads_that_share_a_model_get_their_own_exceptions),
          TEST(no_solution_rejects_a_point_through_nested_models),
          TEST(errors_and_unreliable_results_are_thrown), TEST(progress_may_throw),
          TEST(captures_last_as_long_as_c_holds_the_model),
          TEST(options_are_quoted_and_any_call_is_reachable))
