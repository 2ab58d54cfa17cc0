! SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
! Writes a header and a cube, of which each rank has a slab, and reads them back.
! With -DF08 it uses the mpi_f08 module, and otherwise mpif.h, which any compiler can read.
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#endif

module handler
#ifdef F08
   use mpi_f08
#else
   include 'mpif.h'
#endif
   HANDLE(MPI_File) :: handled_file
   integer :: handled_error = MPI_SUCCESS
contains
   subroutine note_error(file, error)
      HANDLE(MPI_File) :: file
      integer :: error

      handled_file = file
      handled_error = error
   end subroutine
end module

program field
   use handler
   implicit none
   integer, parameter :: side = 24
   integer(MPI_OFFSET_KIND), parameter :: start = 0, header = 64
   double precision, allocatable, asynchronous :: slab(:, :, :), back(:, :, :)
   HANDLE(MPI_File) :: file
   HANDLE(MPI_Datatype) :: part
   HANDLE(MPI_Request) :: request
   HANDLE(MPI_Errhandler) :: noting
   STATUS(status)
   integer :: rank, ranks, width, count, class, error, i

   call MPI_Init(error)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
   width = side / ranks
   slab = reshape([(rank + i / 7d0, i = 1, width * side**2)], [width, side, side])
   back = -slab
   call MPI_Type_create_subarray(3, [side, side, side], shape(slab), [rank * width, 0, 0], &
                                 MPI_ORDER_FORTRAN, MPI_DOUBLE_PRECISION, part, error)
   call MPI_Type_commit(part, error)

   call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL, error)
   call MPI_File_open(MPI_COMM_WORLD, 'field.dat  ', MPI_MODE_CREATE + MPI_MODE_RDWR, &
                      MPI_INFO_NULL, file, error)
   call MPI_File_write_at(file, start + 4 * rank, rank, 1, MPI_INTEGER, status, error)
   call MPI_File_set_view(file, header, MPI_DOUBLE_PRECISION, part, 'native', MPI_INFO_NULL, error)
   call MPI_File_write_all(file, slab(1, 1, 1), size(slab), MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE, error)
   call MPI_File_sync(file, error)
   call MPI_File_iread_at(file, start, back(1, 1, 1), size(back), MPI_DOUBLE_PRECISION, request, error)
   call MPI_Wait(request, status, error)
   call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
   if (count /= size(back) .or. any(back /= slab)) error stop 'the slab did not come back'

   call MPI_File_create_errhandler(note_error, noting, error)
   call MPI_File_set_errhandler(file, noting, error)
   call MPI_Errhandler_free(noting, error)
   call MPI_File_read(file, back, -1, MPI_DOUBLE_PRECISION, status, error)
   call MPI_Error_class(handled_error, class, error)
   if (class /= MPI_ERR_COUNT .or. handled_file /= file) error stop 'the handler was not called'

   call MPI_File_close(file, error)
   if (file /= MPI_FILE_NULL) error stop 'the handle was not reset'
   call MPI_Type_free(part, error)
   call MPI_Finalize(error)
end program
