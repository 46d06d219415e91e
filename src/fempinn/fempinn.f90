! The C interface for Fortran 2008; fempinn.h describes it. Compile this file with your own, and link libfempinn.
! An array that is [N, 3] there is (3, N) here. Counts are of kind c_int64_t:  size(values, kind=c_int64_t).
module fempinn
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: FEMPINN_OK = 0, FEMPINN_FAILED = 1, FEMPINN_BAD_INPUT = 2, FEMPINN_NO_MEMORY = 3, &
                               FEMPINN_NO_DEVICE = 4
  integer(c_int), parameter :: FEMPINN_DEVICE_AUTO = 0, FEMPINN_DEVICE_CPU = 1, FEMPINN_DEVICE_CUDA = 2
  integer(c_int), parameter :: FEMPINN_YOUNG = 1, FEMPINN_FORCES = 2, FEMPINN_PRESCRIBED = 3, FEMPINN_INPUTS = 4, &
                               FEMPINN_GUESS = 5
  integer(c_int), parameter :: FEMPINN_DISPLACEMENT = 101, FEMPINN_REACTION = 102, FEMPINN_INTERNAL_FORCE = 103, &
                               FEMPINN_STRESS = 104, FEMPINN_VON_MISES = 105, FEMPINN_ERROR_DENSITY = 106, &
                               FEMPINN_ERROR_BOUND = 107, FEMPINN_ERROR_ESTIMATE = 108, FEMPINN_ELEMENT_STRESS = 109, &
                               FEMPINN_ELEMENT_ENERGY = 110, FEMPINN_DISCRETIZATION_ESTIMATE = 111
  integer(c_int), parameter :: FEMPINN_TEMPERATURE = 112, FEMPINN_HEAT_FLUX = 113, FEMPINN_HEAT_REACTION = 114
  integer(c_int), parameter :: FEMPINN_NODES = 201, FEMPINN_CENTROIDS = 202

  type, bind(c) :: fempinn_options
    integer(c_size_t) :: size = 0  ! The procedures below fill it in.
    integer(c_int) :: device = FEMPINN_DEVICE_AUTO, threads = 0, no_tf32 = 0, allow_external_files = 0
    type(c_ptr) :: arena = c_null_ptr
    integer(c_size_t) :: arena_bytes = 0
    type(c_ptr) :: cuda_stream = c_null_ptr
    type(c_funptr) :: warning = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
  end type

  interface
    subroutine fempinn_close(predictor) bind(c)
      import
      type(c_ptr), value :: predictor
    end subroutine

    integer(c_int64_t) function fempinn_count(predictor, field) bind(c)
      import
      type(c_ptr), value :: predictor
      integer(c_int), value :: field
    end function

    integer(c_int) function fempinn_set(predictor, field, values, count) bind(c)
      import
      type(c_ptr), value :: predictor
      integer(c_int), value :: field
      real(c_double), intent(in) :: values(*)
      integer(c_int64_t), value :: count
    end function

    integer(c_int) function fempinn_predict(predictor, tolerance) bind(c)
      import
      type(c_ptr), value :: predictor
      real(c_double), value :: tolerance
    end function

    integer(c_int) function fempinn_get(predictor, field, values, count) bind(c)
      import
      type(c_ptr), value :: predictor
      integer(c_int), value :: field
      real(c_double), intent(out) :: values(*)
      integer(c_int64_t), value :: count
    end function

    subroutine fempinn_solver_close(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end subroutine

    integer(c_int64_t) function fempinn_solver_count(solver, field) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: field
    end function

    integer(c_int) function fempinn_solver_set(solver, field, values, count) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: field
      real(c_double), intent(in) :: values(*)
      integer(c_int64_t), value :: count
    end function

    integer(c_int) function fempinn_solver_solve(solver, tolerance) bind(c)
      import
      type(c_ptr), value :: solver
      real(c_double), value :: tolerance
    end function

    integer(c_int) function fempinn_solver_get(solver, field, values, count) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: field
      real(c_double), intent(out) :: values(*)
      integer(c_int64_t), value :: count
    end function

    subroutine fempinn_parametric_close(model) bind(c)
      import
      type(c_ptr), value :: model
    end subroutine

    integer(c_int64_t) function fempinn_parameter_count(model) bind(c)
      import
      type(c_ptr), value :: model
    end function

    integer(c_int64_t) function fempinn_output_count(model) bind(c)
      import
      type(c_ptr), value :: model
    end function

    integer(c_int) function fempinn_parametric_predict(model, count, points, outputs, errors) bind(c)
      import
      type(c_ptr), value :: model
      integer(c_int64_t), value :: count
      real(c_double), intent(in) :: points(*)
      real(c_double), intent(out) :: outputs(*), errors(*)
    end function

    integer(c_int) function fempinn_parametric_derivatives(model, count, points, derivatives) bind(c)
      import
      type(c_ptr), value :: model
      integer(c_int64_t), value :: count
      real(c_double), intent(in) :: points(*)
      real(c_double), intent(out) :: derivatives(*)
    end function
  end interface

  private :: with_size

contains

  integer(c_int) function fempinn_parametric_open(path, options, model)
    character(*), intent(in) :: path
    type(fempinn_options), intent(in) :: options
    type(c_ptr), intent(out) :: model
    interface
      integer(c_int) function c_open(path, options, model) bind(c, name="fempinn_parametric_open")
        import
        character(kind=c_char), intent(in) :: path(*)
        type(fempinn_options), intent(in) :: options
        type(c_ptr), intent(out) :: model
      end function
    end interface
    fempinn_parametric_open = c_open(trim(path)//c_null_char, with_size(options), model)
  end function

  integer(c_int) function fempinn_open(path, options, predictor)
    character(*), intent(in) :: path
    type(fempinn_options), intent(in) :: options
    type(c_ptr), intent(out) :: predictor
    interface
      integer(c_int) function c_open(path, options, predictor) bind(c, name="fempinn_open")
        import
        character(kind=c_char), intent(in) :: path(*)
        type(fempinn_options), intent(in) :: options
        type(c_ptr), intent(out) :: predictor
      end function
    end interface
    fempinn_open = c_open(trim(path)//c_null_char, with_size(options), predictor)
  end function

  integer(c_int) function fempinn_solver_open(path, options, solver)
    character(*), intent(in) :: path
    type(fempinn_options), intent(in) :: options
    type(c_ptr), intent(out) :: solver
    interface
      integer(c_int) function c_open(path, options, solver) bind(c, name="fempinn_solver_open")
        import
        character(kind=c_char), intent(in) :: path(*)
        type(fempinn_options), intent(in) :: options
        type(c_ptr), intent(out) :: solver
      end function
    end interface
    fempinn_solver_open = c_open(trim(path)//c_null_char, with_size(options), solver)
  end function

  ! `elements` counts from 1. Without `poisson` the body conducts heat, and `fixed` is (1, N) and not (3, N).
  integer(c_int) function fempinn_solver_create(nodes, elements, fixed, options, solver, poisson) result(status)
    real(c_double), intent(in), target, contiguous :: nodes(:, :)
    integer(c_int32_t), intent(in), target, contiguous :: elements(:, :), fixed(:, :)
    type(fempinn_options), intent(in) :: options
    type(c_ptr), intent(out) :: solver
    real(c_double), intent(in), target, optional :: poisson(size(elements, 2))
    type, bind(c) :: fempinn_body
      integer(c_int64_t) :: node_count, element_count
      integer(c_int) :: width, index_base
      type(c_ptr) :: nodes, elements, poisson, fixed
    end type
    type(fempinn_body) :: body
    interface
      integer(c_int) function c_create(body, options, solver) bind(c, name="fempinn_solver_create")
        import
        type(fempinn_body), intent(in) :: body
        type(fempinn_options), intent(in) :: options
        type(c_ptr), intent(out) :: solver
      end function
    end interface
    body = fempinn_body(size(nodes) / 3, size(elements, 2), size(elements, 1), 1, c_loc(nodes), c_loc(elements), &
                        c_null_ptr, c_null_ptr)
    if (present(poisson)) body%poisson = c_loc(poisson)
    if (size(fixed) == merge(3, 1, present(poisson)) * body%node_count) body%fixed = c_loc(fixed)
    status = c_create(body, with_size(options), solver)
  end function

  integer(c_int) function fempinn_arena_bytes(path, options, bytes)
    character(*), intent(in) :: path
    type(fempinn_options), intent(in) :: options
    integer(c_size_t), intent(out) :: bytes
    interface
      integer(c_int) function c_arena_bytes(path, options, bytes) bind(c, name="fempinn_arena_bytes")
        import
        character(kind=c_char), intent(in) :: path(*)
        type(fempinn_options), intent(in) :: options
        integer(c_size_t), intent(out) :: bytes
      end function
    end interface
    fempinn_arena_bytes = c_arena_bytes(trim(path)//c_null_char, with_size(options), bytes)
  end function

  function fempinn_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    interface
      type(c_ptr) function c_last_error() bind(c, name="fempinn_last_error")
        import
      end function
      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(c_last_error(), letters, [strlen(c_last_error())])
    allocate (character(size(letters)) :: message)
    message = transfer(letters, message)
  end function

  type(fempinn_options) function with_size(options)
    type(fempinn_options), intent(in) :: options
    with_size = options
    with_size%size = c_sizeof(options)
  end function

end module
