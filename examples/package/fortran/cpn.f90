! The part of cpn.h that stores, recalls, saves and loads, for Fortran 2018.
! An array a(features, samples) is the C API's [samples, features], with no copy.
module cpn
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: cpn_float32 = 0, cpn_float64 = 1, cpn_int32 = 6
  integer(c_int32_t), parameter :: cpn_blend_auto = 0, cpn_blend_proportional = 1, &
                                   cpn_blend_inverse_distance = 2, cpn_blend_barycentric = 3

  type, bind(c) :: cpn_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: rows = 0, cols = 0, row_stride = 0, col_stride = 0
    integer(c_int32_t) :: dtype = 0, memory = 0
  end type

  type, bind(c) :: cpn_pairs
    type(cpn_view) :: x = cpn_view(), y = cpn_view()
    logical(c_bool) :: labels = .false.
  end type

  type, bind(c) :: cpn_cue
    type(cpn_view) :: x = cpn_view(), y = cpn_view()
  end type

  type, bind(c) :: cpn_results
    type(cpn_view) :: units = cpn_view(), scores = cpn_view(), y = cpn_view(), x = cpn_view()
  end type

  type, bind(c) :: cpn_recall_options
    integer(c_int64_t) :: k = 1
    integer(c_int32_t) :: blend = cpn_blend_auto, missing = 0
  end type

  interface
    type(c_ptr) function cpn_last_error() bind(c)
      import
    end function

    type(cpn_view) function cpn_host_view(data, dtype, rows, cols) bind(c)
      import
      type(c_ptr), value :: data
      integer(c_int32_t), value :: dtype
      integer(c_int64_t), value :: rows, cols
    end function

    integer(c_int) function cpn_context_create(options, context) bind(c)
      import
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: context
    end function

    subroutine cpn_context_destroy(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine

    integer(c_int) function cpn_store(context, pairs, options, network) bind(c)
      import
      type(c_ptr), value :: context, options
      type(cpn_pairs), intent(in) :: pairs
      type(c_ptr), intent(out) :: network
    end function

    integer(c_int) function cpn_recall(network, context, cue, results, options) bind(c)
      import
      type(c_ptr), value :: network, context
      type(cpn_cue), intent(in) :: cue
      type(cpn_results) :: results
      type(cpn_recall_options), intent(in), optional :: options
    end function

    integer(c_int) function cpn_save(network, path) bind(c)
      import
      type(c_ptr), value :: network
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function cpn_load(path, network) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: network
    end function

    subroutine cpn_network_destroy(network) bind(c)
      import
      type(c_ptr), value :: network
    end subroutine

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Stops with the library's message unless the status is CPN_OK.
  subroutine cpn_check(status)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: text(:)
    if (status == 0) return
    call c_f_pointer(cpn_last_error(), text, [c_strlen(cpn_last_error())])
    write (error_unit, '(*(a))') text
    error stop 1
  end subroutine
end module
