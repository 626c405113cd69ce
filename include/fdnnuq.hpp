/* libfdnnuq for C++17: handles that release themselves, lambdas as models, and exceptions.
 * An exception from a callback stops the run, and leaves the call that started it unchanged.
 * fdnnuq::call and fdnnuq::make bring the same to every other function of fdnnuq.h. */
#ifndef FDNNUQ_HPP
#define FDNNUQ_HPP

#include <fdnnuq.h>

#include <algorithm>
#include <charconv>
#include <exception>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace fdnnuq {

/* Any status but FDNNUQ_OK. */
class error : public std::runtime_error {
public:
  error(fdnnuq_status status, const std::string &what) : runtime_error(what), status_(status) {}
  fdnnuq_status status() const noexcept {
    return status_;
  }

private:
  fdnnuq_status status_;
};

/* Throw it in a callback to reject one point and go on. */
struct no_solution : error {
  explicit no_solution(const std::string &what) : error(FDNNUQ_NO_SOLUTION, what) {}
};

/* There is a result, but it failed a check. */
template <class Result> struct unreliable_result : error {
  unreliable_result(const std::string &what, Result made)
      : error(FDNNUQ_UNRELIABLE, what), result(std::move(made)) {}
  Result result;
};

/* A view of contiguous values, made from any container with data() and size(). */
template <class T> class span {
public:
  span() = default;
  span(T *data, size_t size) : data_(data), size_(size) {}
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::data(std::declval<Container &>())), T *>>>
  span(Container &&values) : span(std::data(values), std::size(values)) {}
  /* For arguments only: the list lasts until the end of the call. */
  span(const std::initializer_list<std::remove_const_t<T>> &values)
      : span(std::data(values), values.size()) {}

  T *data() const noexcept {
    return data_;
  }
  size_t size() const noexcept {
    return size_;
  }
  T *begin() const noexcept {
    return data_;
  }
  T *end() const noexcept {
    return data_ + size_;
  }
  T &operator[](size_t i) const noexcept {
    return data_[i];
  }

private:
  T *data_ = nullptr;
  size_t size_ = 0;
};
using input = span<const double>;
using output = span<double>;

/* "key=value ..." as in C, or options().set("seed", 1).set("journal", path), which quotes. */
class options {
public:
  options() = default;
  options(const char *text) : text_(text ? text : "") {}
  options(std::string text) : text_(std::move(text)) {}

  template <class T> options &set(const std::string &key, const T &value) {
    text_ += " " + key + "='";
    for (char letter : spell(value))
      text_.append(letter == '\'' || letter == '\\', '\\') += letter;
    text_ += '\'';
    return *this;
  }
  const char *c_str() const noexcept {
    return text_.c_str();
  }

private:
  template <class T> static std::string spell(const T &value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_arithmetic_v<T>) {
      char digits[64];
      return {digits, std::to_chars(digits, digits + sizeof digits, value).ptr};
    } else {
      return value;
    }
  }
  std::string text_;
};

namespace detail {

/* Where an exception goes on a thread that is inside a call of the library. */
inline thread_local std::exception_ptr *caught = nullptr;

/* Carries a handle's exceptions from the library's own threads, and those of what it holds. */
struct relay {
  std::mutex mutex;
  std::exception_ptr stray;
  std::vector<std::shared_ptr<relay>> sources;

  void collect(std::exception_ptr &first) {
    std::lock_guard<std::mutex> lock(mutex);
    if (std::exception_ptr taken = std::exchange(stray, nullptr); !first)
      first = taken;
    for (const auto &source : sources)
      source->collect(first);
  }

  /* Runs a callback's body, and gives the code that C expects. */
  template <class Body> int32_t guard(Body &&body) noexcept {
    try {
      return body();
    } catch (const no_solution &reason) {
      fdnnuq_callback_explain(reason.what());
      return 1;
    } catch (const std::exception &reason) {
      fdnnuq_callback_explain(reason.what());
      return keep();
    } catch (...) {
      fdnnuq_callback_explain("it threw an exception");
      return keep();
    }
  }

  int32_t keep() noexcept {
    std::lock_guard<std::mutex> lock(mutex);
    if (std::exception_ptr &slot = caught ? *caught : stray; !slot)
      slot = std::current_exception();
    return -1;
  }
};

struct handle_base {
  std::shared_ptr<void> pointer_;
  std::shared_ptr<relay> relay_ = std::make_shared<relay>();
};

template <class T> constexpr bool is_handle = std::is_base_of_v<handle_base, std::decay_t<T>>;

/* An argument as C takes it. */
template <class T> decltype(auto) plain(T &&value) {
  using type = std::decay_t<T>;
  if constexpr (is_handle<T>)
    return value.get();
  else if constexpr (std::is_same_v<type, options> || std::is_same_v<type, std::string> ||
                     std::is_same_v<type, std::filesystem::path>)
    return value.c_str();
  else
    return std::forward<T>(value);
}

template <class Visit, class T> void visit_relay(const Visit &visit, const T &value) {
  if constexpr (is_handle<T>)
    if (value.relay_)
      visit(value.relay_);
}

/* Calls C. Throws what a callback threw, or else an error unless the status is OK or `allowed`. */
template <class Function, class... Arguments>
fdnnuq_status invoke(fdnnuq_status allowed, Function function, Arguments &&...arguments) {
  std::exception_ptr thrown;
  std::exception_ptr *outer = std::exchange(caught, &thrown);
  fdnnuq_status status = function(plain(arguments)...);
  caught = outer;
  (visit_relay([&](const auto &source) { source->collect(thrown); }, arguments), ...);
  if (thrown)
    std::rethrow_exception(thrown);
  if (status == FDNNUQ_OK || status == allowed)
    return status;
  if (status == FDNNUQ_NO_SOLUTION)
    throw no_solution(fdnnuq_last_error());
  throw error(status, fdnnuq_last_error());
}

inline void require_size(const char *name, size_t size, size_t wanted) {
  if (size != wanted)
    throw error(FDNNUQ_ERROR_ARGUMENT, std::string(name) + " has " + std::to_string(size) +
                                           " values, but must have " + std::to_string(wanted));
}

/* Calls a function that writes its results, which must not also return some that would be lost. */
template <class Function, class... Arguments>
int32_t fill(Function &function, Arguments... arguments) {
  static_assert(std::is_void_v<decltype(function(arguments...))>,
                "write the outputs and return nothing; throw no_solution to reject a point");
  function(arguments...);
  return 0;
}

} // namespace detail

/* Calls any function of fdnnuq.h that returns a status. Handles, options, strings and paths are
 * passed as they are. */
template <class Function, class... Arguments>
void call(Function function, Arguments &&...arguments) {
  detail::invoke(FDNNUQ_OK, function, arguments...);
}

/* Shares the ownership of a C handle. Copies refer to the same object. */
template <class T> class handle : public detail::handle_base {
public:
  using c_type = T;
  handle() = default;
  /* Takes over one reference. */
  explicit handle(T *owned) {
    pointer_.reset(owned, fdnnuq_release);
  }
  T *get() const noexcept {
    return static_cast<T *>(pointer_.get());
  }
  explicit operator bool() const noexcept {
    return get() != nullptr;
  }

  /* Calls a setter, function(handle, arguments...), which may hold on to the arguments. */
  template <class Function, class... Arguments> void set(Function function, Arguments &&...values) {
    call(function, *this, values...);
    hold(values...);
  }

  /* Becomes what function(&out, arguments...) makes, and gives FDNNUQ_OK or FDNNUQ_UNRELIABLE. */
  template <class Function, class... Arguments>
  fdnnuq_status open(Function function, Arguments &&...arguments) {
    T *made = nullptr;
    std::unique_ptr<T *, void (*)(T **)> owner(&made, [](T **slot) { fdnnuq_release(*slot); });
    fdnnuq_status status = detail::invoke(FDNNUQ_UNRELIABLE, function, &made, arguments...);
    pointer_.reset(static_cast<T *>(fdnnuq_retain(made)), fdnnuq_release);
    hold(arguments...);
    return status;
  }

protected:
  /* Gives the C handle the ownership of a callback's state. */
  template <class State> void adopt(std::unique_ptr<State> state) {
    call(
        fdnnuq_on_release, *this, +[](void *user) { delete static_cast<State *>(user); },
        state.get());
    static_cast<void>(state.release()); // NOLINT(bugprone-unused-return-value)
  }

private:
  template <class... Arguments> void hold(const Arguments &...arguments) {
    (detail::visit_relay([&](const auto &source) { relay_->sources.push_back(source); }, arguments),
     ...);
  }
};

/* What function(&out, arguments...) makes: make<model>(fdnnuq_thermal_fin_create, options()). */
template <class Handle, class Function, class... Arguments>
Handle make(Function function, Arguments &&...arguments) {
  Handle made;
  if (made.open(function, arguments...) == FDNNUQ_UNRELIABLE)
    throw unreliable_result<Handle>(fdnnuq_last_error(), made);
  return made;
}

class model : public handle<fdnnuq_model> {
public:
  using handle::handle;

  /* From forward(input x, output y), which is moved into the model. */
  template <class Forward>
  model(size_t n_in, size_t n_out, Forward forward, const options &settings = {}) {
    create(n_in, n_out, std::move(forward), nullptr, settings);
  }

  /* With adjoint(input x, input v, output jt_v) as well. */
  template <class Forward, class Adjoint,
            class = std::enable_if_t<!std::is_convertible_v<Adjoint, options>>>
  model(size_t n_in, size_t n_out, Forward forward, Adjoint adjoint, const options &settings = {}) {
    using state = callbacks<Forward, Adjoint>;
    create(n_in, n_out, std::move(forward), std::move(adjoint), settings);
    call(
        fdnnuq_model_set_adjoint, *this,
        +[](void *user, const double *x, const double *v, double *jt_v) {
          auto &s = *static_cast<state *>(user);
          return s.relay->guard([&] {
            return detail::fill(s.adjoint, input(x, s.n_in), input(v, s.n_out),
                                output(jt_v, s.n_in));
          });
        });
  }

  size_t n_in() const {
    return sizes().first;
  }
  size_t n_out() const {
    return sizes().second;
  }

  std::vector<double> operator()(input x) const {
    detail::require_size("x", x.size(), n_in());
    std::vector<double> y(n_out());
    call(fdnnuq_model_eval, *this, x.data(), y.data());
    return y;
  }

  std::vector<double> adjoint(input x, input v) const {
    detail::require_size("x", x.size(), n_in());
    detail::require_size("v", v.size(), n_out());
    std::vector<double> jt_v(x.size());
    call(fdnnuq_model_adjoint, *this, x.data(), v.data(), jt_v.data());
    return jt_v;
  }

private:
  template <class Forward, class Adjoint> struct callbacks {
    size_t n_in, n_out;
    Forward forward;
    Adjoint adjoint;
    std::shared_ptr<detail::relay> relay;
  };

  template <class Forward, class Adjoint>
  void create(size_t n_in, size_t n_out, Forward forward, Adjoint adjoint,
              const options &settings) {
    using state = callbacks<Forward, Adjoint>;
    auto user =
        std::make_unique<state>(state{n_in, n_out, std::move(forward), std::move(adjoint), relay_});
    fdnnuq_forward_fn solve = [](void *data, const double *x, double *y) {
      auto &s = *static_cast<state *>(data);
      return s.relay->guard(
          [&] { return detail::fill(s.forward, input(x, s.n_in), output(y, s.n_out)); });
    };
    open(fdnnuq_model_create, n_in, n_out, solve, user.get(), settings);
    adopt(std::move(user));
  }

  std::pair<size_t, size_t> sizes() const {
    std::pair<size_t, size_t> both;
    call(fdnnuq_model_sizes, *this, &both.first, &both.second);
    return both;
  }
};

class prior : public handle<fdnnuq_prior> {
public:
  using handle::handle;
  prior() {
    open(fdnnuq_prior_create);
  }

  /* As fdnnuq_prior_add: prior().add("k", "uniform", 0, 1).add("c", "normal", 0, 2, "size=3"). */
  prior &add(const std::string &name, const std::string &family, double a, double b,
             const options &settings = {}) {
    call(fdnnuq_prior_add, *this, name, family, a, b, settings);
    return *this;
  }
};

class likelihood : public handle<fdnnuq_likelihood> {
public:
  using handle::handle;

  /* From log_likelihood(const double *x, const double *y), which returns a double. */
  template <class Function, class = std::enable_if_t<std::is_invocable_r_v<
                                double, Function &, const double *, const double *>>>
  explicit likelihood(Function function, const options &settings = {}) {
    using state = std::pair<Function, std::shared_ptr<detail::relay>>;
    auto user = std::make_unique<state>(std::move(function), relay_);
    fdnnuq_loglik_fn evaluate = [](void *data, const double *x, const double *y, double *logp) {
      auto &s = *static_cast<state *>(data);
      return s.second->guard([&] { return *logp = s.first(x, y), 0; });
    };
    open(fdnnuq_likelihood_create, evaluate, user.get(), settings);
    adopt(std::move(user));
  }
};

/* Independent Gaussian errors. An infinite sd means "predict this output, do not fit it". */
inline likelihood gaussian(input data, input sd) {
  detail::require_size("sd", sd.size(), data.size());
  return make<likelihood>(fdnnuq_likelihood_gaussian, data.size(), data.data(), sd.data());
}

inline likelihood gaussian(input data, double sd) {
  return gaussian(data, std::vector<double>(data.size(), sd));
}

struct progress {
  const char *stage;
  double fraction; /* of this stage, or negative if unknown */
  uint64_t solves;
  const char *note;
};

class problem : public handle<fdnnuq_problem> {
public:
  using handle::handle;
  problem(const model &solver, const prior &before, const likelihood &noise) {
    open(fdnnuq_problem_create, solver, before, noise);
  }

  /* report(progress) runs on the caller's thread, and returns true to cancel. */
  problem &on_progress(std::function<bool(const progress &)> report) {
    using state = std::pair<decltype(report), std::shared_ptr<detail::relay>>;
    auto owned = std::make_unique<state>(std::move(report), relay_);
    state *user = owned.get();
    adopt(std::move(owned));
    fdnnuq_progress_fn pass = [](void *data, const char *stage, double fraction, uint64_t solves,
                                 const char *note) {
      auto &s = *static_cast<state *>(data);
      return s.second->guard([&] { return int32_t{s.first({stage, fraction, solves, note})}; });
    };
    call(fdnnuq_problem_set_progress, *this, pass, user);
    return *this;
  }
};

/* Draws in the user's units, without warm-up. They keep their posterior alive. */
struct draws {
  const double *values;
  size_t chains, length, dim;
  std::shared_ptr<void> owner;

  double operator()(size_t chain, size_t draw, size_t parameter) const noexcept {
    return values[(chain * length + draw) * dim + parameter];
  }
  const double *begin() const noexcept {
    return values;
  }
  const double *end() const noexcept {
    return values + chains * length * dim;
  }
};

class posterior : public handle<fdnnuq_posterior> {
public:
  using handle::handle;
  static posterior read(const std::filesystem::path &path) {
    return make<posterior>(fdnnuq_posterior_read, path);
  }

  fdnnuq::draws draws() const {
    fdnnuq::draws all{nullptr, 0, 0, 0, pointer_};
    call(fdnnuq_posterior_draws, *this, &all.values, &all.chains, &all.length, &all.dim);
    return all;
  }

  std::vector<std::string> labels() const {
    const char *const *names = nullptr;
    call(fdnnuq_posterior_labels, *this, &names);
    return {names, names + draws().dim};
  }

  double stat(const std::string &key) const {
    double value = 0;
    call(fdnnuq_posterior_stat, *this, key, &value);
    return value;
  }

  /* One measure of each parameter: "mean", "sd", "quantile", "ess_bulk" and so on. */
  std::vector<double> measure(const std::string &name, double probability = 0.5) const {
    std::vector<double> values(draws().dim);
    detail::invoke(FDNNUQ_UNRELIABLE, fdnnuq_posterior_measure, *this, name, probability,
                   values.data());
    return values;
  }

  /* The FDNNUQ_VERDICT_ bits, and the findings as text. */
  std::pair<uint32_t, std::string> verdict() const {
    uint32_t flags = 0;
    const char *text = nullptr;
    call(fdnnuq_posterior_verdict, *this, &flags, &text);
    return {flags, text};
  }

  std::string summary(const options &settings = {}) const {
    const char *text = nullptr;
    call(fdnnuq_posterior_summary, *this, &text, settings);
    return text;
  }

  void write(const std::filesystem::path &path) const {
    call(fdnnuq_posterior_write, *this, path);
  }
};

using unreliable = unreliable_result<posterior>;

/* Throws `unreliable`, which holds the posterior, if that fails a check. */
inline posterior infer(const problem &what, const options &settings = {}) {
  return make<posterior>(fdnnuq_infer, what, settings);
}

inline posterior infer(const model &solver, const prior &before, const likelihood &noise,
                       const options &settings = {}) {
  return infer(problem(solver, before, noise), settings);
}

inline model train_surrogate(const model &solver, const prior &before,
                             const options &settings = {}) {
  return make<model>(fdnnuq_surrogate_train, solver, before, settings);
}

} // namespace fdnnuq

#endif
