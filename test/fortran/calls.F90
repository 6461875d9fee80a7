! Calls MPI through mpif.h, or with -DUSE_MPI or -DUSE_MPI_F08 through that module. It works at any
! number of ranks, and prints the library's name if all is well. Link it with from_c.c.
#ifdef USE_MPI_F08
#define HANDLE(name) type(name)
#define NUMBER(handle) handle%MPI_VAL
#define STATUS(name) type(MPI_Status) :: name
#define FIELD(status, name) status%name
#else
#define HANDLE(name) integer
#define NUMBER(handle) handle
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define FIELD(status, name) status(name)
#endif

module world
  use, intrinsic :: iso_c_binding
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if !defined(USE_MPI_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer, parameter :: aint = MPI_ADDRESS_KIND
  integer :: rank, ranks, next, previous, error
  character(:), allocatable :: trace ! each callback adds a letter

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what

    if (.not. condition) then
      print '(a, i0, 3a)', 'rank ', rank, ' has failed: ', what, ', with the trace '//trace
      call MPI_Abort(MPI_COMM_WORLD, 1, error)
    end if
  end subroutine

  subroutine expect_trace(expected, what)
    character(*), intent(in) :: expected, what

    call expect(trace == expected, what)
    trace = ''
  end subroutine

  integer function class_of(code)
    integer, intent(in) :: code
    integer :: ignored

    call MPI_Error_class(code, class_of, ignored)
  end function
end module

module messages
  use world
  implicit none

contains

  subroutine test_in_place()
    integer :: sums(2), all(ranks), i

    sums = [1, rank]
    call MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call expect(sums(1) == ranks .and. sums(2) == ranks*(ranks - 1)/2, 'a sum in place')
    all(rank + 1) = 10*rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
    call expect(.not. any(all /= [(10*i, i=0, ranks - 1)]), 'an allgather in place')
  end subroutine

  subroutine test_bottom()
    integer, volatile :: count
    double precision, volatile :: weight
    integer(aint) :: addresses(2)
    HANDLE(MPI_Datatype) :: both

    count = 7 + rank
    weight = 0.5d0 + rank
    call MPI_Get_address(count, addresses(1), error)
    call MPI_Get_address(weight, addresses(2), error)
    call MPI_Type_create_struct(2, [1, 1], addresses, [MPI_INTEGER, MPI_DOUBLE_PRECISION], both, error)
    call MPI_Type_commit(both, error)
    call MPI_Bcast(MPI_BOTTOM, 1, both, ranks - 1, MPI_COMM_WORLD, error)
    call expect(count == 6 + ranks .and. weight == ranks - 0.5d0, 'a broadcast from MPI_BOTTOM')
    call MPI_Type_free(both, error)
  end subroutine

  subroutine test_statuses()
    integer, volatile :: got(3)
    integer :: count
    HANDLE(MPI_Request) :: requests(6)
    STATUS(status)
    integer, external :: c_tag_of, c_ignores

    do count = 1, 3
      call MPI_Irecv(got(count), 1, MPI_INTEGER, previous, count, MPI_COMM_WORLD, requests(count), error)
      call MPI_Isend(rank, 1, MPI_INTEGER, next, count, MPI_COMM_WORLD, requests(3 + count), error)
    end do
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
    call MPI_Wait(requests(2), status, error)
    call MPI_Waitall(6, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Get_count(status, MPI_INTEGER, count, error)
    call expect(all(got == previous) .and. count == 1, 'three messages')
    call expect(FIELD(status, MPI_SOURCE) == previous, 'the source in a status')
    call expect(FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0, 'an ignored status stays as it was')
    call expect(c_tag_of(status) == 2, 'C converts a status')
    call expect(c_ignores(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE) == 1, 'C knows the ignored statuses')
  end subroutine

  subroutine test_logicals()
    logical :: mine(2), result(2), periods(2)
    integer :: sizes(2), place(2)
    HANDLE(MPI_Comm) :: grid

    mine = [.true., rank /= 0]
    call MPI_Allreduce(mine, result, 2, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, error)
    call expect(all(transfer(result, [0]) == transfer([.true., .false.], [0])), 'MPI_LAND')
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., grid, error)
    call MPI_Cart_get(grid, 2, sizes, periods, place, error)
    call expect(all(transfer(periods, [0]) == transfer([.false., .true.], [0])), 'periods')
    call MPI_Comm_free(grid, error)
  end subroutine

  subroutine test_weights()
    HANDLE(MPI_Comm) :: graph
    integer :: sources, destinations
    logical :: weighted

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [previous], MPI_UNWEIGHTED, 1, [next], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, error)
    call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, error)
    call expect(sources == 1 .and. .not. weighted, 'MPI_UNWEIGHTED')
    call MPI_Comm_free(graph, error)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, [0], MPI_WEIGHTS_EMPTY, 0, [0], &
                                        MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., graph, error)
    call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, error)
    call expect(sources == 0 .and. weighted, 'MPI_WEIGHTS_EMPTY')
    call MPI_Comm_free(graph, error)
  end subroutine
end module

module operators
  use world
  implicit none

contains

#ifdef USE_MPI_F08
  subroutine larger(in, inout, count, datatype)
    type(c_ptr), value :: in, inout
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: a(:), b(:)

    call c_f_pointer(in, a, [count])
    call c_f_pointer(inout, b, [count])
    if (datatype == MPI_INTEGER) b = max(a, b)
  end subroutine

  subroutine append(in, inout, count, datatype)
    type(c_ptr), value :: in, inout
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: a(:), b(:)

    call c_f_pointer(in, a, [count])
    call c_f_pointer(inout, b, [count])
    b = joined(a, b)
  end subroutine
#else
  subroutine larger(a, b, count, datatype)
    integer :: count, datatype, a(count), b(count)

    if (datatype == MPI_INTEGER) b = max(a, b)
  end subroutine

  subroutine append(a, b, count, datatype)
    integer :: count, datatype, a(count), b(count)

    b = joined(a, b)
  end subroutine
#endif

  ! The decimal digits of both. That is associative, and does not commute.
  elemental integer function joined(a, b)
    integer, intent(in) :: a, b

    joined = a*10**int(log10(b + 0.5) + 1) + b
  end function

  subroutine test_operators()
    HANDLE(MPI_Op) :: maximum, digits, other
    HANDLE(MPI_Request) :: request
    integer, volatile :: mine(2), result(2)
    integer :: expected, i
    logical :: commutes

    call MPI_Op_create(larger, .true., maximum, error)
    call MPI_Op_create(append, .false., digits, error)
    call MPI_Op_commutative(digits, commutes, error)
    call expect(.not. commutes, 'an operator that does not commute')
    mine = [rank + 1, 1]
    call MPI_Allreduce(mine, result, 2, MPI_INTEGER, maximum, MPI_COMM_WORLD, error)
    call expect(all(result == [ranks, 1]), 'the first operator')

    ! The operator is freed before the reduction runs, and another could take its memory.
    call MPI_Allreduce_init(mine, result, 2, MPI_INTEGER, digits, MPI_COMM_WORLD, MPI_INFO_NULL, &
                            request, error)
    call MPI_Op_free(digits, error)
    call MPI_Op_create(larger, .true., other, error)
    call MPI_Start(request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    expected = 0
    do i = 1, ranks
      expected = 10*expected + i
    end do
    call expect(result(1) == expected, 'the second operator')
    call MPI_Request_free(request, error)
    call MPI_Op_free(maximum, error)
    call MPI_Op_free(other, error)
  end subroutine
end module

module handlers
  use world
  implicit none
  integer :: last_owner, last_class

contains

  subroutine note(letter, owner, code)
    character :: letter
    integer :: owner, code

    trace = trace//letter
    last_owner = owner
    last_class = class_of(code)
  end subroutine

  subroutine first_handler(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code

    call note('1', NUMBER(comm), code)
  end subroutine

  subroutine second_handler(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code

    call note('2', NUMBER(comm), code)
  end subroutine

  subroutine window_handler(win, code)
    HANDLE(MPI_Win) :: win
    integer :: code

    call note('w', NUMBER(win), code)
  end subroutine

  subroutine test_error_handlers()
    HANDLE(MPI_Comm) :: comms(2)
    HANDLE(MPI_Errhandler) :: both(2)
    integer :: i

    call MPI_Comm_create_errhandler(first_handler, both(1), error)
    call MPI_Comm_create_errhandler(second_handler, both(2), error)
    do i = 1, 2
      call MPI_Comm_dup(MPI_COMM_WORLD, comms(i), error)
      call MPI_Comm_set_errhandler(comms(i), both(i), error)
      call MPI_Errhandler_free(both(i), error)
    end do
    call MPI_Send(i, 1, MPI_INTEGER, ranks, 0, comms(2), error)
    call expect(class_of(error) == MPI_ERR_RANK, 'the error is returned after its handler')
    call expect(last_owner == NUMBER(comms(2)) .and. last_class == MPI_ERR_RANK, 'a bad rank')
    call MPI_Comm_call_errhandler(comms(1), MPI_ERR_TAG, error)
    call expect(last_owner == NUMBER(comms(1)) .and. last_class == MPI_ERR_TAG, 'a raised error')
    call expect_trace('21', 'each communicator has its own handler')
    call MPI_Comm_free(comms(1), error)
    call MPI_Comm_free(comms(2), error)
  end subroutine
end module

module attributes
  use world
  implicit none
  integer(aint), parameter :: large = -5000000000_aint
  integer(aint) :: step = 3, deleted

contains

  subroutine copy_and_add(comm, key, state, value, copy, flag, code)
    HANDLE(MPI_Comm) :: comm
    integer :: key, code
    integer(aint) :: state, value, copy
    logical :: flag

    trace = trace//'c'
    copy = value + state
    flag = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine delete_on_comm(comm, key, value, state, code)
    HANDLE(MPI_Comm) :: comm
    integer :: key, code
    integer(aint) :: value, state

    trace = trace//'d'
    deleted = value
    code = MPI_SUCCESS
  end subroutine

  subroutine delete_on_window(win, key, value, state, code)
    HANDLE(MPI_Win) :: win
    integer :: key, code
    integer(aint) :: value, state

    deleted = value + state
    code = MPI_SUCCESS
  end subroutine

  ! Returns -1 if there is none.
  integer(aint) function attribute(comm, key)
    HANDLE(MPI_Comm) :: comm
    integer :: key
    logical :: flag

    call MPI_Comm_get_attr(comm, key, attribute, flag, error)
    if (.not. flag) attribute = -1
  end function

  subroutine test_attributes()
    HANDLE(MPI_Comm) :: comm, copy
    HANDLE(MPI_Datatype) :: datatype
    integer :: key, plain
    integer(aint) :: value
    logical :: flag

    call MPI_Comm_create_keyval(copy_and_add, delete_on_comm, key, step, error)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, plain, step, error)
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
    call MPI_Comm_set_attr(comm, key, large, error)
    call MPI_Comm_set_attr(comm, plain, step, error)
    call MPI_Comm_dup(comm, copy, error)
    call expect(attribute(comm, key) == large, 'an attribute')
    call expect(attribute(copy, key) == large + step, 'its copy')
    call expect(attribute(copy, plain) == -1, 'an attribute that is not copied')
    call MPI_Comm_free(comm, error)
    call MPI_Comm_free(copy, error)
    call expect(deleted == large + step, 'the value that is deleted')
    call expect_trace('cdd', 'the callbacks of a key')

    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, key, step, error)
    call MPI_Type_set_attr(MPI_REAL, key, large, error)
    call MPI_Type_dup(MPI_REAL, datatype, error)
    call MPI_Type_get_attr(datatype, key, value, flag, error)
    call expect(flag .and. value == large, 'the attribute of a datatype')
    call MPI_Type_free(datatype, error)
  end subroutine

  subroutine test_attributes_with_c()
    HANDLE(MPI_Comm) :: comm, copy
    integer :: key
    integer, external :: c_key, c_int_attribute
    integer(aint), external :: c_address_attribute, c_set_pointer
    integer(aint) :: address

    key = c_key()
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
    address = c_set_pointer(comm, key)
    call expect(attribute(comm, key) == address, 'Fortran reads a pointer as an address')
    call MPI_Comm_set_attr(comm, key, large, error)
    call MPI_Comm_dup(comm, copy, error)
    call MPI_Comm_free(comm, error)
    call expect(c_address_attribute(copy, key) == large, 'C reads a pointer to the integer')
    call expect(attribute(copy, key) == large, 'the copy by a callback in C')
#ifndef USE_MPI_F08
    call MPI_Attr_put(copy, key, -7, error)
    call expect(c_int_attribute(copy, key) == -7, 'C reads a pointer to the small integer')
    call expect(attribute(copy, key) == -7, 'a small integer is extended')
#endif
    call MPI_Comm_free(copy, error)

    call expect(attribute(MPI_COMM_WORLD, MPI_TAG_UB) >= 32767, 'the largest tag')
    call expect(attribute(MPI_COMM_WORLD, MPI_TAG_UB) == c_int_attribute(MPI_COMM_WORLD, MPI_TAG_UB), &
                'C has the same largest tag')
    call expect(attribute(MPI_COMM_WORLD, MPI_IO) == MPI_ANY_SOURCE, 'a negative predefined attribute')
  end subroutine
end module

module generalized
  use world
  implicit none
  integer(aint) :: tag = 42

contains

  subroutine query(state, status, code)
    integer(aint) :: state
    STATUS(status)
    integer :: code

    trace = trace//'q'
    FIELD(status, MPI_TAG) = int(state)
    call MPI_Status_set_cancelled(status, .false., code)
    call MPI_Status_set_elements(status, MPI_INTEGER, 5, code)
  end subroutine

  subroutine release(state, code)
    integer(aint) :: state
    integer :: code

    trace = trace//'f'
    code = merge(MPI_SUCCESS, MPI_ERR_ARG, state == tag)
  end subroutine

  subroutine cancel(state, complete, code)
    integer(aint) :: state
    logical :: complete
    integer :: code

    trace = trace//merge('C', 'c', complete)
    code = MPI_SUCCESS
  end subroutine

  subroutine test_generalized_requests()
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer :: count

    call MPI_Grequest_start(query, release, cancel, tag, request, error)
    call MPI_Cancel(request, error)
    call MPI_Grequest_complete(request, error)
    call MPI_Cancel(request, error)
    call MPI_Wait(request, status, error)
    call MPI_Get_count(status, MPI_INTEGER, count, error)
    call expect(FIELD(status, MPI_TAG) == tag .and. count == 5, 'the status of a generalized request')
    call expect_trace('cCqf', 'the callbacks of a generalized request')
  end subroutine
end module

module windows
  use attributes
  use handlers
  implicit none

contains

  integer(aint) function window_attribute(win, key)
    HANDLE(MPI_Win) :: win
    integer :: key
    logical :: flag

    call MPI_Win_get_attr(win, key, window_attribute, flag, error)
    call expect(flag, 'a window has the attribute')
  end function

  subroutine test_windows()
    HANDLE(MPI_Win) :: win
    HANDLE(MPI_Errhandler) :: handler
    integer, volatile :: cells(3)
    integer :: key
    integer(aint) :: address

    cells = -1
    call MPI_Win_create(cells, 12_aint, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, error)
    call MPI_Win_fence(0, win, error)
    call MPI_Put(rank, 1, MPI_INTEGER, next, 1_aint, 1, MPI_INTEGER, win, error)
    call MPI_Win_fence(0, win, error)
    call expect(all(cells == [-1, previous, -1]), 'a put')

    call MPI_Get_address(cells, address, error)
    call expect(window_attribute(win, MPI_WIN_BASE) == address, 'the base')
    call expect(window_attribute(win, MPI_WIN_SIZE) == 12, 'the size')
    call expect(window_attribute(win, MPI_WIN_DISP_UNIT) == 4, 'the unit')
    call expect(window_attribute(win, MPI_WIN_CREATE_FLAVOR) == MPI_WIN_FLAVOR_CREATE, 'the flavor')
    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, delete_on_window, key, step, error)
    call MPI_Win_set_attr(win, key, large, error)
    call expect(window_attribute(win, key) == large, 'the attribute of a window')

    call MPI_Win_create_errhandler(window_handler, handler, error)
    call MPI_Win_set_errhandler(win, handler, error)
    call MPI_Errhandler_free(handler, error)
    call MPI_Win_call_errhandler(win, MPI_ERR_RMA_SYNC, error)
    call expect(last_owner == NUMBER(win) .and. last_class == MPI_ERR_RMA_SYNC, 'its error')
    call expect_trace('w', 'the handler of a window')
    call MPI_Win_free(win, error)
    call expect(deleted == large + step, 'its attribute is deleted')
  end subroutine
end module

program calls
  use generalized
  use messages
  use operators
  use windows
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
  integer :: length

  trace = ''
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)

  call test_in_place()
  call test_bottom()
  call test_statuses()
  call test_logicals()
  call test_operators()
  call test_error_handlers()
  call test_attributes()
  call test_attributes_with_c()
  call test_generalized_requests()
  call test_weights()
  call test_windows()

  call MPI_Get_library_version(version, length, error)
  call MPI_Finalize(error)
  if (rank == 0) print '(a)', version(1:5)
end program
