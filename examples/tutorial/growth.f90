! Infers the rate and the capacity of logistic growth from eight noisy counts.
module growth_solver
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
contains
  subroutine solve(x, y, code)
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: y(:)
    integer, intent(inout) :: code
    real(dp) :: u
    integer :: day, step
    u = 0.5_dp
    do day = 1, size(y)
      do step = 1, 100
        u = u + (0.01_dp*x(1))*(u*(1 - u/x(2)))
      end do
      y(day) = u
    end do
    code = 0  ! 1 if x has no solution, and -1 to stop the run
  end subroutine
end module

program growth
  use fdnnuq
  use growth_solver
  implicit none
  real(dp), parameter :: counts(*) = &
    [1.05_dp, 2.15_dp, 3.56_dp, 5.69_dp, 7.59_dp, 8.73_dp, 9.66_dp, 9.52_dp]
  type(fdnnuq_model) :: model
  type(fdnnuq_prior) :: prior
  type(fdnnuq_likelihood) :: noise
  type(fdnnuq_problem) :: problem
  type(fdnnuq_posterior) :: posterior
  character(4096) :: path

  ! Without status=, a failure or an unreliable answer is printed, and stops the program.
  call model%create(2, size(counts), solve)
  call prior%add('rate', 'uniform', 0.1_dp, 2.0_dp)
  call prior%add('capacity', 'lognormal', 2.0_dp, 0.5_dp)
  call noise%gaussian(counts, 0.2_dp)
  call problem%create(model, prior, noise)
  call fdnnuq_infer(posterior, problem, 'seed=1')
  write (*, '(a)', advance='no') posterior%summary()
  call get_command_argument(1, path)
  if (path /= '') call posterior%write(path)

  call model%release()
  call prior%release()
  call noise%release()
  call problem%release()
  call posterior%release()
end program
