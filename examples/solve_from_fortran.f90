! A bar of ten hexahedra whose moduli fall with their stress, as in a model of damage. The program owns the mesh and the
! loop, and one solver serves every pass.
program solve_from_fortran
  use fempinn
  implicit none
  integer, parameter :: cells = 10, points = 4*(cells + 1)
  real(c_double) :: nodes(3, points), forces(3, points), u(3, points), stress(6, cells), young(cells), poisson(cells)
  integer(c_int32_t) :: elements(8, cells), fixed(3, points)
  type(c_ptr) :: solver
  integer :: i, pass

  do i = 0, cells
    nodes(:, 4*i + 1:4*i + 4) = reshape(real([i, 0, 0, i, 1, 0, i, 1, 1, i, 0, 1], c_double), [3, 4])
    if (i > 0) elements(:, i) = 4*i + [-3, -2, -1, 0, 1, 2, 3, 4]
  end do
  fixed = 0
  fixed(:, 1:4) = 1
  forces = 0
  forces(1, points - 3:) = 25
  young = 1000
  poisson = 0
  u = 0

  call check(fempinn_solver_create(nodes, elements, fixed, fempinn_options(device=FEMPINN_DEVICE_CPU), solver, poisson))
  call check(fempinn_solver_set(solver, FEMPINN_FORCES, forces, size(forces, kind=c_int64_t)))
  do pass = 1, 3
    call check(fempinn_solver_set(solver, FEMPINN_YOUNG, young, size(young, kind=c_int64_t)))
    call check(fempinn_solver_set(solver, FEMPINN_GUESS, u, size(u, kind=c_int64_t)))
    call check(fempinn_solver_solve(solver, 0d0))
    call check(fempinn_solver_get(solver, FEMPINN_DISPLACEMENT, u, size(u, kind=c_int64_t)))
    call check(fempinn_solver_get(solver, FEMPINN_ELEMENT_STRESS, stress, size(stress, kind=c_int64_t)))
    print '(a, i0, a, f6.4)', "pass ", pass, ": the end moves by ", u(1, points)
    young = young*(1 - stress(1, :)/500)
  end do
  call fempinn_solver_close(solver)

contains

  subroutine check(status)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer(c_int), intent(in) :: status
    if (status == FEMPINN_OK) return
    write (error_unit, '(2a)') "error: ", fempinn_last_error()
    error stop 1
  end subroutine

end program
