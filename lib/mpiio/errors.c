// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mpiio/errors.h"

#include <errno.h>
#include <mpi.h>

int error_class(int result)
{
	switch (-result) {
	case 0:
		return MPI_SUCCESS;
	case EACCES:
	case EPERM:
	case EBADF:
		return MPI_ERR_ACCESS;
	case EROFS:
		return MPI_ERR_READ_ONLY;
	case ENOENT:
		return MPI_ERR_NO_SUCH_FILE;
	case EEXIST:
		return MPI_ERR_FILE_EXISTS;
	case ENAMETOOLONG:
	case ENOTDIR:
	case EISDIR:
	case ELOOP:
		return MPI_ERR_BAD_FILE;
	case EBUSY:
	case ETXTBSY:
		return MPI_ERR_FILE_IN_USE;
	case ENOSPC:
		return MPI_ERR_NO_SPACE;
	case EDQUOT:
		return MPI_ERR_QUOTA;
	case ENOMEM:
		return MPI_ERR_NO_MEM;
	case EINVAL:
	case ERANGE:
	case EOVERFLOW:
		return MPI_ERR_ARG;
	case EFAULT:
		return MPI_ERR_BUFFER;
	case E2BIG:
	case ESPIPE:
	case ENOSYS:
	case EOPNOTSUPP:
		return MPI_ERR_UNSUPPORTED_OPERATION;
	default:
		return MPI_ERR_IO;
	}
}
