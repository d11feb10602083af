! Stores points on a circle with their angles, then finds the angle of a point between them.
program sines
  use, intrinsic :: iso_c_binding
  use cpn
  implicit none

  integer(c_int64_t), parameter :: samples = 10, one = 1, two = 2
  real(c_double), parameter :: degree = acos(-1.0_c_double) / 180
  real(c_double), target :: points(two, samples), angles(one, samples), query(two)
  real(c_float), target :: answer(one)
  type(c_ptr) :: context, network
  type(cpn_pairs) :: pairs
  type(cpn_cue) :: cue
  type(cpn_results) :: results
  integer :: i

  do i = 1, samples
    angles(1, i) = 10 * (i - 1)
    points(:, i) = [cos(angles(1, i) * degree), sin(angles(1, i) * degree)]
  end do
  query = [cos(33 * degree), sin(33 * degree)]

  call cpn_check(cpn_context_create(c_null_ptr, context))
  pairs%x = cpn_host_view(c_loc(points), cpn_float64, samples, two)
  pairs%y = cpn_host_view(c_loc(angles), cpn_float64, samples, one)
  call cpn_check(cpn_store(context, pairs, c_null_ptr, network))
  call cpn_check(cpn_save(network, "sines.safetensors"//c_null_char))
  call cpn_network_destroy(network)

  call cpn_check(cpn_load("sines.safetensors"//c_null_char, network))
  cue%x = cpn_host_view(c_loc(query), cpn_float64, one, two)
  results%y = cpn_host_view(c_loc(answer), cpn_float32, one, one)
  call cpn_check(cpn_recall(network, context, cue, results, &
                            cpn_recall_options(k=2, blend=cpn_blend_barycentric)))
  print '(f0.1, " degrees")', answer(1)

  call cpn_network_destroy(network)
  call cpn_context_destroy(context)
end program
