module fortran_cases
  use, intrinsic :: iso_c_binding, only: dp => c_double, c_int64_t, c_size_t
  use fdnnuq
  implicit none
  integer :: reports = 0
contains
  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, 'failed: ', what, '; the last message is: ', fdnnuq_message()
    error stop 1
  end subroutine

  subroutine scale_second(x, y, code)
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: y(:)
    integer, intent(inout) :: code
    y = [x(1), 2*x(2)]
    if (x(1) < 50) return
    call fdnnuq_explain('too hot   ')
    code = 1
  end subroutine

  subroutine transposed(x, v, jt_v, code)
    real(dp), intent(in) :: x(:), v(:)
    real(dp), intent(out) :: jt_v(:)
    integer, intent(inout) :: code
    call scale_second([v(1), v(2) + 0*x(1)], jt_v, code)
  end subroutine

  subroutine unit_noise(x, y, logp, code)
    real(dp), intent(in) :: x(*), y(*)
    real(dp), intent(out) :: logp
    integer, intent(inout) :: code
    logp = -0.5_dp*((x(1) - 1)**2 + y(2)**2)
    code = 0
  end subroutine

  subroutine give_up(stage, fraction, solves, note, cancel)
    character(*), intent(in) :: stage, note
    real(dp), intent(in) :: fraction
    integer(c_int64_t), intent(in) :: solves
    logical, intent(inout) :: cancel
    call expect(len(stage) > 0 .and. fraction <= 1 .and. solves >= 0, 'a report: '//note)
    reports = reports + 1
    cancel = .true.
  end subroutine

  subroutine check_model(model)
    use fdnnuq_c, only: fdnnuq_model_adjoint, FDNNUQ_ERROR_ARGUMENT
    type(fdnnuq_model), intent(in) :: model
    real(dp) :: table(2, 2), y(2)
    integer :: status
    table = reshape([1, 2, 3, 4], [2, 2])
    call model%eval(table(1, :), table(2, :))
    call expect(all(nint(table) == reshape([1, 1, 3, 6], [2, 2])), 'strided arrays')
    call model%eval([60.0_dp, 0.0_dp], y, status)
    call expect(status == FDNNUQ_NO_SOLUTION, 'no solution')
    call expect(index(fdnnuq_message(), 'too hot') > 0, 'its explanation')
    call model%eval([1.0_dp], y, status)
    call expect(status == FDNNUQ_ERROR_ARGUMENT, 'a short x')
    call expect(fdnnuq_message() == 'x has 1 values, but must have 2', 'its message')
    status = fdnnuq_model_adjoint(model%handle, [0.0_dp, 0.0_dp], [5.0_dp, 7.0_dp], y)
    call expect(status == FDNNUQ_OK .and. all(nint(y) == [5, 14]), 'the raw layer')
  end subroutine

  ! Priors N(3, 1) and N(0, 1), with data (1, 0) of sd 1, give N(2, 1/2) and N(0, 1/5).
  subroutine check_posterior(problem)
    type(fdnnuq_problem), intent(in) :: problem
    type(fdnnuq_posterior) :: posterior
    call fdnnuq_infer(posterior, problem, 'seed=2 chains=3')
    associate (draws => posterior%draws())
      call expect(size(draws, 1) == 2 .and. size(draws, 3) == 3, 'the shape of the draws')
      call expect(abs(sum(draws(1, :, :))/size(draws(1, :, :)) - 2) < 0.1_dp, 'the mean')
    end associate
    call expect(all(abs(posterior%measure('sd') - sqrt([0.5_dp, 0.2_dp])) < 0.07_dp), 'the sds')
    call expect(posterior%stat('min_ess') >= 1000, 'a stat')
    call expect(index(posterior%summary(), 'second') > 0, 'the summary')
    call posterior%release()
  end subroutine

  subroutine check_all()
    type(fdnnuq_model) :: model
    type(fdnnuq_prior) :: prior
    type(fdnnuq_likelihood) :: noise
    type(fdnnuq_problem) :: problem
    type(fdnnuq_posterior) :: posterior
    character(20) :: padded = 'second'
    integer :: status

    call model%create(2, 2, scale_second, options='thread_save=true', status=status)
    call expect(status < 0, 'a mistyped option')
    call model%create(2, 2, scale_second, transposed)
    call check_model(model)
    call prior%add('first', 'normal', 3.0_dp, 1.0_dp)
    call prior%add(padded, 'normal', 0.0_dp, 1.0_dp)
    call noise%gaussian([1.0_dp, 0.0_dp], [1.0_dp], status)
    call expect(status < 0, 'too few sds')
    call noise%gaussian([1.0_dp, 0.0_dp], 1.0_dp)
    call problem%create(model, prior, noise)
    call check_posterior(problem)
    call noise%create(unit_noise)
    call problem%create(model, prior, noise)
    call model%release()
    call prior%release()
    call noise%release()
    call check_posterior(problem)

    call fdnnuq_infer(posterior, problem, 'draws=20', status)
    call expect(status == FDNNUQ_UNRELIABLE, 'a short run')
    call expect(size(posterior%draws(), 2) == 20, 'its draws')
    call problem%set_progress(give_up)
    call fdnnuq_infer(posterior, problem, status=status)
    call expect(status /= FDNNUQ_OK .and. reports > 0, 'cancelling')
    call posterior%release()
    call problem%release()
  end subroutine
end module

program test_fortran
  use fortran_cases
  call check_all()
end program
