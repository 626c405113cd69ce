! libfdnnuq with Fortran's own strings and arrays. Module fdnnuq_c has the rest of the C API, to
! which any object here can be passed as object%handle.
!
! An object starts empty, is filled by a subroutine, and is emptied by %release(). Assignment makes
! an alias, of which only one is released. With `status` present a subroutine reports there, and
! fdnnuq_message() explains it. Without it, any status but FDNNUQ_OK is printed and stops the
! program, as with Fortran's own iostat=.
module fdnnuq
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use fdnnuq_c, c_infer => fdnnuq_infer
  implicit none
  private

  public :: fdnnuq_infer, fdnnuq_message, fdnnuq_explain, fdnnuq_to_c, fdnnuq_from_c
  public :: fdnnuq_solver, fdnnuq_solver_adjoint, fdnnuq_log_likelihood, fdnnuq_reporter
  public :: FDNNUQ_OK, FDNNUQ_UNRELIABLE, FDNNUQ_NO_SOLUTION, FDNNUQ_PENDING

  ! In each callback `code` arrives as 0. Set it above 0 to reject the point, or below 0 to stop.
  abstract interface
    subroutine fdnnuq_solver(x, y, code)
      import :: c_double
      real(c_double), intent(in) :: x(:)
      real(c_double), intent(out) :: y(:)
      integer, intent(inout) :: code
    end subroutine
    subroutine fdnnuq_solver_adjoint(x, v, jt_v, code)
      import :: c_double
      real(c_double), intent(in) :: x(:), v(:)
      real(c_double), intent(out) :: jt_v(:)
      integer, intent(inout) :: code
    end subroutine
    subroutine fdnnuq_log_likelihood(x, y, logp, code)
      import :: c_double
      real(c_double), intent(in) :: x(*), y(*)
      real(c_double), intent(out) :: logp
      integer, intent(inout) :: code
    end subroutine
    subroutine fdnnuq_reporter(stage, fraction, solves, note, cancel)
      import :: c_double, c_int64_t
      character(*), intent(in) :: stage, note
      real(c_double), intent(in) :: fraction
      integer(c_int64_t), intent(in) :: solves
      logical, intent(inout) :: cancel
    end subroutine
  end interface

  interface
    pure integer(c_size_t) function strlen(text) bind(c)
      import :: c_ptr, c_size_t
      type(c_ptr), value :: text
    end function
  end interface

  interface fdnnuq_infer
    module procedure infer
  end interface

  type, public :: fdnnuq_object
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: release
  end type

  type, public, extends(fdnnuq_object) :: fdnnuq_model
  contains
    procedure :: create => model_create
    procedure :: diffusion_reaction => model_diffusion_reaction
    procedure :: thermal_fin => model_thermal_fin
    procedure :: train => model_train
    procedure :: sizes => model_sizes
    procedure :: eval => model_eval
  end type

  type, public, extends(fdnnuq_object) :: fdnnuq_prior
  contains
    procedure :: add => prior_add
  end type

  type, public, extends(fdnnuq_object) :: fdnnuq_likelihood
  contains
    procedure :: create => likelihood_create
    procedure, private :: gaussian_each, gaussian_shared
    generic :: gaussian => gaussian_each, gaussian_shared
  end type

  type, public, extends(fdnnuq_object) :: fdnnuq_problem
  contains
    procedure :: create => problem_create
    procedure :: set_progress => problem_set_progress
  end type

  type, public, extends(fdnnuq_object) :: fdnnuq_posterior
  contains
    procedure :: draws => posterior_draws
    procedure :: stat => posterior_stat
    procedure :: measure => posterior_measure
    procedure :: summary => posterior_summary
    procedure :: write => posterior_write
    procedure :: read => posterior_read
  end type

  ! What C passes back to the procedures below as `user`. The handle frees it.
  type :: callbacks
    integer :: n_in = 0, n_out = 0
    procedure(fdnnuq_solver), pointer, nopass :: forward => null()
    procedure(fdnnuq_solver_adjoint), pointer, nopass :: adjoint => null()
    procedure(fdnnuq_log_likelihood), pointer, nopass :: log_likelihood => null()
    procedure(fdnnuq_reporter), pointer, nopass :: report => null()
  end type

contains

  ! The text without its trailing blanks, ended by NUL. An absent one is empty.
  pure function fdnnuq_to_c(text) result(terminated)
    character(*), intent(in), optional :: text
    character(:, c_char), allocatable :: terminated
    terminated = c_null_char
    if (present(text)) terminated = trim(text)//c_null_char
  end function

  recursive function fdnnuq_from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ''
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(' ', size(letters)))
  end function

  ! Explains this thread's latest status other than FDNNUQ_OK.
  function fdnnuq_message() result(text)
    character(:), allocatable :: text
    text = fdnnuq_from_c(fdnnuq_last_error())
  end function

  ! In a callback that is about to fail: says why.
  recursive subroutine fdnnuq_explain(message)
    character(*), intent(in) :: message
    call fdnnuq_callback_explain(trim(message)//c_null_char)
  end subroutine

  subroutine finish(code, status)
    integer(c_int32_t), intent(in) :: code
    integer, intent(out), optional :: status
    if (present(status)) then
      status = code
    else if (code /= FDNNUQ_OK) then
      write (error_unit, '(2a)') 'fdnnuq: ', fdnnuq_message()
      flush (error_unit)
      error stop 1
    end if
  end subroutine

  integer(c_int32_t) function require_size(name, given, wanted) result(code)
    character(*), intent(in) :: name
    integer, intent(in) :: given, wanted
    character(100) :: message
    code = FDNNUQ_OK
    if (given == wanted) return
    write (message, '(2a,i0,a,i0)') name, ' has ', given, ' values, but must have ', wanted
    code = fdnnuq_set_error(FDNNUQ_ERROR_ARGUMENT, fdnnuq_to_c(message))
  end function

  subroutine release(self)
    class(fdnnuq_object), intent(inout) :: self
    call fdnnuq_release(self%handle)
    self%handle = c_null_ptr
  end subroutine

  subroutine free_callbacks(user) bind(c, name='')
    type(c_ptr), value :: user
    type(callbacks), pointer :: kept
    call c_f_pointer(user, kept)
    deallocate (kept)
  end subroutine

  ! Hands `kept` to the object, or frees it if `code` or the handing is an error.
  subroutine adopt(self, kept, code)
    class(fdnnuq_object), intent(in) :: self
    type(callbacks), pointer, intent(inout) :: kept
    integer(c_int32_t), intent(inout) :: code
    if (code == FDNNUQ_OK) &
      code = fdnnuq_on_release(self%handle, c_funloc(free_callbacks), c_loc(kept))
    if (code /= FDNNUQ_OK) deallocate (kept)
  end subroutine

  recursive integer(c_int32_t) function call_forward(user, x, y) result(code) bind(c, name='')
    type(c_ptr), value :: user
    real(c_double), intent(in) :: x(*)
    real(c_double), intent(inout) :: y(*)
    type(callbacks), pointer :: kept
    call c_f_pointer(user, kept)
    code = 0
    call kept%forward(x(:kept%n_in), y(:kept%n_out), code)
  end function

  recursive integer(c_int32_t) function call_adjoint(user, x, v, jt_v) result(code) bind(c, name='')
    type(c_ptr), value :: user
    real(c_double), intent(in) :: x(*), v(*)
    real(c_double), intent(inout) :: jt_v(*)
    type(callbacks), pointer :: kept
    call c_f_pointer(user, kept)
    code = 0
    call kept%adjoint(x(:kept%n_in), v(:kept%n_out), jt_v(:kept%n_in), code)
  end function

  recursive integer(c_int32_t) function call_likelihood(user, x, y, logp) result(code) &
    bind(c, name='')
    type(c_ptr), value :: user
    real(c_double), intent(in) :: x(*), y(*)
    real(c_double), intent(out) :: logp
    type(callbacks), pointer :: kept
    procedure(fdnnuq_log_likelihood), pointer :: log_likelihood
    call c_f_pointer(user, kept)
    log_likelihood => kept%log_likelihood
    code = 0
    call log_likelihood(x, y, logp, code)
  end function

  integer(c_int32_t) function call_reporter(user, stage, fraction, solves, note) result(code) &
    bind(c, name='')
    type(c_ptr), value :: user, stage, note
    real(c_double), value :: fraction
    integer(c_int64_t), value :: solves
    type(callbacks), pointer :: kept
    logical :: cancel
    call c_f_pointer(user, kept)
    cancel = .false.
    call kept%report(fdnnuq_from_c(stage), fraction, solves, fdnnuq_from_c(note), cancel)
    code = merge(1, 0, cancel)
  end function

  ! The procedures must outlive the model, as module procedures do.
  subroutine model_create(self, n_in, n_out, forward, adjoint, options, status)
    class(fdnnuq_model), intent(inout) :: self
    integer, intent(in) :: n_in, n_out
    procedure(fdnnuq_solver) :: forward
    procedure(fdnnuq_solver_adjoint), optional :: adjoint
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: status
    type(callbacks), pointer :: kept
    integer(c_int32_t) :: code
    call self%release()
    allocate (kept, source=callbacks(n_in, n_out))
    kept%forward => forward
    if (present(adjoint)) kept%adjoint => adjoint
    code = fdnnuq_model_create(self%handle, int(n_in, c_size_t), int(n_out, c_size_t), &
                               c_funloc(call_forward), c_loc(kept), fdnnuq_to_c(options))
    call adopt(self, kept, code)
    if (code == FDNNUQ_OK .and. present(adjoint)) &
      code = fdnnuq_model_set_adjoint(self%handle, c_funloc(call_adjoint))
    if (code /= FDNNUQ_OK) call self%release()
    call finish(code, status)
  end subroutine

  subroutine model_diffusion_reaction(self, options, status)
    class(fdnnuq_model), intent(inout) :: self
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: status
    call self%release()
    call finish(fdnnuq_diffusion_reaction_create(self%handle, fdnnuq_to_c(options)), status)
  end subroutine

  subroutine model_thermal_fin(self, options, status)
    class(fdnnuq_model), intent(inout) :: self
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: status
    call self%release()
    call finish(fdnnuq_thermal_fin_create(self%handle, fdnnuq_to_c(options)), status)
  end subroutine

  ! Becomes a surrogate of `solver`, over the prior.
  subroutine model_train(self, solver, prior, options, status)
    class(fdnnuq_model), intent(inout) :: self
    type(fdnnuq_model), intent(in) :: solver
    type(fdnnuq_prior), intent(in) :: prior
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: status
    call self%release()
    call finish(fdnnuq_surrogate_train(self%handle, solver%handle, prior%handle, &
                                       fdnnuq_to_c(options)), status)
  end subroutine

  subroutine model_sizes(self, n_in, n_out, status)
    class(fdnnuq_model), intent(in) :: self
    integer, intent(out) :: n_in, n_out
    integer, intent(out), optional :: status
    integer(c_size_t) :: inputs(1), outputs(1)
    inputs = 0
    outputs = 0
    call finish(fdnnuq_model_sizes(self%handle, inputs, outputs), status)
    n_in = int(inputs(1))
    n_out = int(outputs(1))
  end subroutine

  recursive subroutine model_eval(self, x, y, status)
    class(fdnnuq_model), intent(in) :: self
    real(c_double), intent(in) :: x(:)
    real(c_double), intent(out) :: y(:)
    integer, intent(out), optional :: status
    integer :: n_in, n_out, code
    call self%sizes(n_in, n_out, code)
    if (code == FDNNUQ_OK) code = require_size('x', size(x), n_in)
    if (code == FDNNUQ_OK) code = require_size('y', size(y), n_out)
    if (code == FDNNUQ_OK) code = fdnnuq_model_eval(self%handle, x, y)
    call finish(code, status)
  end subroutine

  ! Appends a parameter, as fdnnuq_prior_add does.
  subroutine prior_add(self, name, family, a, b, options, status)
    class(fdnnuq_prior), intent(inout) :: self
    character(*), intent(in) :: name, family
    real(c_double), intent(in) :: a, b
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: status
    integer(c_int32_t) :: code
    code = FDNNUQ_OK
    if (.not. c_associated(self%handle)) code = fdnnuq_prior_create(self%handle)
    if (code == FDNNUQ_OK) code = fdnnuq_prior_add(self%handle, fdnnuq_to_c(name), &
                                                   fdnnuq_to_c(family), a, b, fdnnuq_to_c(options))
    call finish(code, status)
  end subroutine

  subroutine gaussian_each(self, data, sd, status)
    class(fdnnuq_likelihood), intent(inout) :: self
    real(c_double), intent(in) :: data(:), sd(:)
    integer, intent(out), optional :: status
    integer(c_int32_t) :: code
    call self%release()
    code = require_size('sd', size(sd), size(data))
    if (code == FDNNUQ_OK) &
      code = fdnnuq_likelihood_gaussian(self%handle, size(data, kind=c_size_t), data, sd)
    call finish(code, status)
  end subroutine

  subroutine gaussian_shared(self, data, sd, status)
    class(fdnnuq_likelihood), intent(inout) :: self
    real(c_double), intent(in) :: data(:), sd
    integer, intent(out), optional :: status
    call self%gaussian(data, spread(sd, 1, size(data)), status)
  end subroutine

  subroutine likelihood_create(self, log_likelihood, options, status)
    class(fdnnuq_likelihood), intent(inout) :: self
    procedure(fdnnuq_log_likelihood) :: log_likelihood
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: status
    type(callbacks), pointer :: kept
    integer(c_int32_t) :: code
    call self%release()
    allocate (kept)
    kept%log_likelihood => log_likelihood
    code = fdnnuq_likelihood_create(self%handle, c_funloc(call_likelihood), c_loc(kept), &
                                    fdnnuq_to_c(options))
    call adopt(self, kept, code)
    if (code /= FDNNUQ_OK) call self%release()
    call finish(code, status)
  end subroutine

  subroutine problem_create(self, model, prior, likelihood, status)
    class(fdnnuq_problem), intent(inout) :: self
    type(fdnnuq_model), intent(in) :: model
    type(fdnnuq_prior), intent(in) :: prior
    type(fdnnuq_likelihood), intent(in) :: likelihood
    integer, intent(out), optional :: status
    call self%release()
    call finish(fdnnuq_problem_create(self%handle, model%handle, prior%handle, likelihood%handle), &
                status)
  end subroutine

  subroutine problem_set_progress(self, report, status)
    class(fdnnuq_problem), intent(inout) :: self
    procedure(fdnnuq_reporter) :: report
    integer, intent(out), optional :: status
    type(callbacks), pointer :: kept
    integer(c_int32_t) :: code
    allocate (kept)
    kept%report => report
    code = FDNNUQ_OK
    call adopt(self, kept, code)
    if (code == FDNNUQ_OK) &
      code = fdnnuq_problem_set_progress(self%handle, c_funloc(call_reporter), c_loc(kept))
    call finish(code, status)
  end subroutine

  ! With FDNNUQ_UNRELIABLE in `status` there is a posterior too.
  subroutine infer(posterior, problem, options, status)
    type(fdnnuq_posterior), intent(inout) :: posterior
    type(fdnnuq_problem), intent(in) :: problem
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: status
    call posterior%release()
    call finish(c_infer(posterior%handle, problem%handle, fdnnuq_to_c(options)), status)
  end subroutine

  function lent_draws(self) result(draws)
    class(fdnnuq_posterior), intent(in) :: self
    real(c_double), pointer :: draws(:, :, :)
    type(c_ptr) :: address
    integer(c_size_t) :: chains(1), length(1), dim(1)
    call finish(fdnnuq_posterior_draws(self%handle, address, chains, length, dim))
    call c_f_pointer(address, draws, [dim, length, chains])
  end function

  ! A copy, as (parameter, draw, chain).
  function posterior_draws(self) result(draws)
    class(fdnnuq_posterior), intent(in) :: self
    real(c_double), allocatable :: draws(:, :, :)
    real(c_double), pointer :: lent(:, :, :)
    lent => lent_draws(self)
    draws = lent
  end function

  real(c_double) function posterior_stat(self, key) result(value)
    class(fdnnuq_posterior), intent(in) :: self
    character(*), intent(in) :: key
    real(c_double) :: values(1)
    call finish(fdnnuq_posterior_stat(self%handle, fdnnuq_to_c(key), values))
    value = values(1)
  end function

  ! One measure of each parameter: 'mean', 'sd', 'quantile', 'ess_bulk' and so on.
  function posterior_measure(self, name, probability) result(values)
    class(fdnnuq_posterior), intent(in) :: self
    character(*), intent(in) :: name
    real(c_double), intent(in), optional :: probability
    real(c_double), allocatable :: values(:)
    real(c_double) :: level
    integer(c_int32_t) :: code
    level = 0.5_c_double
    if (present(probability)) level = probability
    allocate (values(size(lent_draws(self), 1)))
    code = fdnnuq_posterior_measure(self%handle, fdnnuq_to_c(name), level, values)
    if (code /= FDNNUQ_UNRELIABLE) call finish(code)
  end function

  function posterior_summary(self, options) result(text)
    class(fdnnuq_posterior), intent(in) :: self
    character(*), intent(in), optional :: options
    character(:), allocatable :: text
    type(c_ptr) :: address
    call finish(fdnnuq_posterior_summary(self%handle, address, fdnnuq_to_c(options)))
    text = fdnnuq_from_c(address)
  end function

  subroutine posterior_write(self, path, status)
    class(fdnnuq_posterior), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(out), optional :: status
    call finish(fdnnuq_posterior_write(self%handle, fdnnuq_to_c(path)), status)
  end subroutine

  subroutine posterior_read(self, path, status)
    class(fdnnuq_posterior), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(out), optional :: status
    call self%release()
    call finish(fdnnuq_posterior_read(self%handle, fdnnuq_to_c(path)), status)
  end subroutine

end module
