! Moves a soft spot along a body under its own weight, and prints the largest stress with its error bound.
!
!     fempinn example cantilever beam.h5 && fempinn run beam.h5
!     predict_from_fortran beam.results.h5
program predict_from_fortran
  use fempinn
  implicit none
  character(4096) :: path
  type(c_ptr) :: model

  call get_command_argument(1, path)
  if (path == "") error stop "usage: predict_from_fortran RESULTS.h5"
  call check(fempinn_open(path, fempinn_options(), model))
  call sweep(fempinn_count(model, FEMPINN_NODES)/3, fempinn_count(model, FEMPINN_CENTROIDS)/3)
  call fempinn_close(model)

contains

  subroutine sweep(nodes, elements)
    integer(c_int64_t), intent(in) :: nodes, elements
    real(c_double) :: centroids(3, elements), young(elements), forces(3, nodes), von_mises(nodes), bound(1)
    integer :: spot

    call check(fempinn_get(model, FEMPINN_CENTROIDS, centroids, 3*elements))
    forces = 0
    forces(3, :) = -1d5/nodes
    call check(fempinn_set(model, FEMPINN_FORCES, forces, 3*nodes))

    do spot = 0, 2
      young = 200d9*(1 - 0.7d0*exp(-(centroids(1, :) - spot)**2))
      call check(fempinn_set(model, FEMPINN_YOUNG, young, elements))
      call check(fempinn_predict(model, 0d0))
      call check(fempinn_get(model, FEMPINN_VON_MISES, von_mises, nodes))
      call check(fempinn_get(model, FEMPINN_ERROR_BOUND, bound, 1_c_int64_t))
      print '(a, i0, a, i8, a, f6.2, a)', "soft at x = ", spot, ": largest stress ", nint(maxval(von_mises)/1d3), &
        " kPa, error at most ", 100*bound, "%"
    end do
  end subroutine

  subroutine check(status)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer(c_int), intent(in) :: status
    if (status == FEMPINN_OK) return
    write (error_unit, '(2a)') "error: ", fempinn_last_error()
    error stop 1
  end subroutine

end program
