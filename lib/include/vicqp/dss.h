/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Typed buffers. A buffer is a sequence of items, each any number of values of one type. Packing
 * adds an item at the end, and unpacking takes the next from the start. The bytes are the same on
 * every architecture, and any bytes at all are safe to unpack. Only the calls that take a
 * communicator need a job. One thread at a time may use a buffer.
 *
 * A call that fails changes neither the buffer nor the destination; vicqp_dss_error() says why.
 *   -ENODATA    no item is left
 *   -EBADMSG    the bytes are damaged
 *   -ENOMSG     the item has another type (only a described buffer can tell)
 *   -EMSGSIZE   the item has more values than the destination holds
 *   -ELOOP      values are nested more than VICQP_DSS_MAX_DEPTH deep
 *   -ENOENT     the type is not registered
 *   -EOVERFLOW  a size does not fit this machine's size_t
 *   -EINVAL, -ENOMEM
 */
#ifndef VICQP_DSS_H
#define VICQP_DSS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>
#include <vicqp/msg.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Pairs, buffers and values of registered types each count as one level. */
#define VICQP_DSS_MAX_DEPTH 32

enum vicqp_dss_mode {
	VICQP_DSS_DEFAULT, /* plain, unless VICQP_DSS_DESCRIBE is set */
	VICQP_DSS_PLAIN, /* the reader must know the types */
	VICQP_DSS_DESCRIBED /* each item names its type */
};

/* The numbers are part of the encoding. Beside each is what one value is in memory. */
enum {
	VICQP_DSS_UNKNOWN = 0,
	VICQP_DSS_BYTE = 1, /* unsigned char */
	VICQP_DSS_BOOL = 2, /* bool */
	VICQP_DSS_INT8 = 3, /* int8_t, and so on */
	VICQP_DSS_INT16 = 4,
	VICQP_DSS_INT32 = 5,
	VICQP_DSS_INT64 = 6,
	VICQP_DSS_UINT8 = 7,
	VICQP_DSS_UINT16 = 8,
	VICQP_DSS_UINT32 = 9,
	VICQP_DSS_UINT64 = 10,
	VICQP_DSS_SIZE = 11, /* size_t */
	VICQP_DSS_PID = 12, /* pid_t */
	VICQP_DSS_FLOAT = 13, /* float */
	VICQP_DSS_DOUBLE = 14, /* double */
	VICQP_DSS_TIME = 15, /* struct vicqp_dss_time */
	VICQP_DSS_NAME = 16, /* struct vicqp_dss_name */
	VICQP_DSS_STRING = 17, /* char *, which may be NULL */
	VICQP_DSS_BLOB = 18, /* struct vicqp_dss_blob */
	VICQP_DSS_PAIR = 19, /* struct vicqp_dss_pair */
	VICQP_DSS_BUFFER = 20, /* struct vicqp_dss * */
	VICQP_DSS_FIRST_USER = 64 /* registered types are from here to UINT32_MAX */
};

struct vicqp_dss_time {
	int64_t seconds;
	uint32_t nanoseconds; /* below 1,000,000,000 */
};

/* The name of a process. */
struct vicqp_dss_name {
	uint32_t job;
	uint32_t rank;
};

struct vicqp_dss_blob {
	const void *bytes;
	size_t size;
};

/* A key and one value of any type, which travels with it in both modes. */
struct vicqp_dss_pair {
	const char *key;
	uint32_t type;
	const void *value;
};

/* Only the library makes one. These are its first fields, for the inline calls below alone. */
struct vicqp_dss {
	const unsigned char *next; /* to unpack */
	unsigned char *end; /* of the items */
	unsigned char *limit; /* of the room to pack into */
	size_t described; /* 0 or 1 */
};

/* Makes an empty buffer. The mode must not be left to a VICQP_DSS_DESCRIBE that is wrong. */
int vicqp_dss_create(enum vicqp_dss_mode mode, struct vicqp_dss **dss);
/* Frees @dss, unless it is NULL, and sets it to NULL. */
int vicqp_dss_free(struct vicqp_dss **dss);
/* Empties @dss, which keeps its mode and its memory. */
int vicqp_dss_clear(struct vicqp_dss *dss);
/* Makes the first item the next to unpack. */
int vicqp_dss_rewind(struct vicqp_dss *dss);
/* Makes room for @size more bytes of items. */
int vicqp_dss_reserve(struct vicqp_dss *dss, size_t size);
/* VICQP_DSS_PLAIN or VICQP_DSS_DESCRIBED, or -EINVAL. */
int vicqp_dss_get_mode(const struct vicqp_dss *dss);
/* The bytes of the items that are still to unpack. */
size_t vicqp_dss_remaining(const struct vicqp_dss *dss);
/* Why the latest call that failed on @dss did so, as a line for a person. */
const char *vicqp_dss_error(const struct vicqp_dss *dss);

/* Adds an item of @count values. */
int vicqp_dss_pack(struct vicqp_dss *dss, uint32_t type, const void *values, size_t count);
/* Adds one string: the @length bytes at @chars, none of them zero. They need no terminator. */
int vicqp_dss_pack_chars(struct vicqp_dss *dss, const char *chars, size_t length);
/*
 * Takes the next item. @values has room for @count values, and @count becomes the number that the
 * item has, also with -EMSGSIZE. If @count is NULL, the item must have exactly one.
 * Strings, blobs, pairs and buffers are copies, which vicqp_dss_release() frees.
 */
int vicqp_dss_unpack(struct vicqp_dss *dss, uint32_t type, void *values, size_t *count);
/* Describes the next item. In a plain buffer @type is VICQP_DSS_UNKNOWN. Either may be NULL. */
int vicqp_dss_peek(struct vicqp_dss *dss, uint32_t *type, size_t *count);
/* Passes over the next item. Gives -ENOTSUP in a plain buffer. */
int vicqp_dss_skip(struct vicqp_dss *dss);
/* Adds the items that @source has still to unpack to @dss, another buffer of the same mode. */
int vicqp_dss_copy_payload(struct vicqp_dss *dss, const struct vicqp_dss *source);

/*
 * These two read in place, and allocate nothing. What they point to stays valid until @dss is
 * cleared, loaded, unloaded or freed. For other types than those named they give -ENOTSUP.
 *
 * vicqp_dss_view() is vicqp_dss_unpack() for strings and blobs that are not copied.
 * vicqp_dss_view_array() points @values at an item of bytes, bools, numbers or names, if this
 * machine holds them as they are encoded; a 64-bit little-endian one does. They are not aligned,
 * so read them through a type such as: typedef double VICQP_DSS_UNALIGNED packed_double;
 */
int vicqp_dss_view(struct vicqp_dss *dss, uint32_t type, void *values, size_t *count);
int vicqp_dss_view_array(struct vicqp_dss *dss, uint32_t type, const void **values, size_t *count);
#define VICQP_DSS_UNALIGNED __attribute__((aligned(1), may_alias))

/* The encoding of all the items, unpacked or not. It is valid until @dss changes. */
int vicqp_dss_bytes(struct vicqp_dss *dss, const void **bytes, size_t *size);
/* The same, but the bytes become the caller's to free(), and @dss becomes empty. */
int vicqp_dss_unload(struct vicqp_dss *dss, void **bytes, size_t *size);
/*
 * These replace the items and the mode of @dss by those of an encoding. They give -EBADMSG if
 * @size is not exactly its size, and -EPROTONOSUPPORT if it is of a later version.
 *   load    copies @bytes
 *   adopt   takes @bytes, which are from malloc(), unless it fails
 *   borrow  reads @bytes in place and never writes them; they must outlast their use
 */
int vicqp_dss_load(struct vicqp_dss *dss, const void *bytes, size_t size);
int vicqp_dss_adopt(struct vicqp_dss *dss, void *bytes, size_t size);
int vicqp_dss_borrow(struct vicqp_dss *dss, const void *bytes, size_t size);

/* Copies values with all that they point to, which vicqp_dss_release() frees. */
int vicqp_dss_copy(uint32_t type, void *copies, const void *values, size_t count);
/* Frees what unpacked or copied values point to, but not the array of @values. */
int vicqp_dss_release(uint32_t type, void *values, size_t count);
/* Sets @order to -1, 0 or 1, by the first values that differ. Floats are equal if their bits are.
 */
int vicqp_dss_compare(uint32_t type, const void *left, const void *right, size_t count, int *order);
/* The bytes that packing would add to a buffer of @mode. */
int vicqp_dss_size(enum vicqp_dss_mode mode, uint32_t type, const void *values, size_t count,
		   size_t *size);
/* The name of a type and the size of a value in memory, or NULL and 0 if it is not registered. */
const char *vicqp_dss_type_name(uint32_t type);
size_t vicqp_dss_type_size(uint32_t type);

enum vicqp_dss_format {
	VICQP_DSS_TEXT,
	VICQP_DSS_JSON
};

/* Prints values as text. Whatever a terminal would act on is escaped. */
int vicqp_dss_print(FILE *stream, uint32_t type, const void *values, size_t count);
/* Prints all the items, or nothing if any is damaged. Gives -ENOTSUP for a plain buffer. */
int vicqp_dss_dump(FILE *stream, struct vicqp_dss *dss, enum vicqp_dss_format format);

/* A type of the program's own. Zero the whole structure first. */
struct vicqp_dss_type {
	size_t struct_size; /* sizeof(struct vicqp_dss_type) */
	uint32_t id; /* from VICQP_DSS_FIRST_USER; it is stored, so it must never change */
	const char *name; /* up to 63 letters, digits and characters of "_.-" */
	size_t size; /* of a value in memory */

	/*
	 * These move one value to and from @fields, a buffer that lasts for the call alone, and
	 * return 0 or a negative errno. @unpack gets a zeroed value. It may leave fields unread,
	 * and gets -ENODATA after the last, so a type can gain fields at its end.
	 */
	int (*pack)(struct vicqp_dss *fields, const void *value);
	int (*unpack)(struct vicqp_dss *fields, void *value);
	/* Optional. Frees what @value points to, also after @unpack has failed on it. */
	void (*release)(void *value);
	/* Optional, as for qsort(). Without it, values are ordered as their encodings are. */
	int (*compare)(const void *left, const void *right);
};

/* Adds a type for the life of the process. Gives -EEXIST if a different one has its id. */
int vicqp_dss_register(const struct vicqp_dss_type *type);

/* These send what vicqp_dss_bytes() gives. @dss must not change until the send has completed. */
int vicqp_dss_send(struct vicqp_comm *comm, struct vicqp_dss *dss, int destination, int tag);
int vicqp_dss_isend(struct vicqp_comm *comm, struct vicqp_dss *dss, int destination, int tag,
		    struct vicqp_request **request);
/* Loads @dss from a message of any size. One that is not a buffer is consumed, with -EBADMSG. */
int vicqp_dss_recv(struct vicqp_comm *comm, struct vicqp_dss *dss, int source, int tag,
		   struct vicqp_status *status);
/*
 * Loads every other rank's @dss from that of @root. All ranks of @comm call it. If @root cannot
 * send its buffer, the others get -EBADMSG.
 */
int vicqp_dss_xcast(struct vicqp_comm *comm, struct vicqp_dss *dss, int root);

/*
 * The rest are inline calls for items of one value. They do what the general calls do, and leave
 * all but the common case to them. Names that end in an underscore are not for programs.
 */
#define VICQP_DSS_INLINE_ static inline __attribute__((always_inline, unused))
#define VICQP_DSS_LIKELY_(condition) __builtin_expect(!!(condition), 1)
#define VICQP_DSS_LITTLE_ENDIAN_ (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
/* The greatest number that is encoded in one byte. */
#define VICQP_DSS_SHORT_ 127

/* If there is room, starts an item of one value of @size bytes, which go to @value. */
VICQP_DSS_INLINE_ bool vicqp_dss_start_(struct vicqp_dss *dss, uint32_t type, size_t size,
					unsigned char **value)
{
	unsigned char *at;

	if (!VICQP_DSS_LIKELY_(dss && (size_t)(dss->limit - dss->end) >= size + 2))
		return false;
	at = dss->end;
	*value = at + dss->described + 1;
	/* In a plain buffer the count takes the place of the type. */
	*at = (unsigned char)type;
	(*value)[-1] = 1;
	return true;
}

/* If the next item has one value of @type, and @size bytes or more follow, finds that @value. */
VICQP_DSS_INLINE_ bool vicqp_dss_find_(const struct vicqp_dss *dss, uint32_t type, size_t size,
				       const unsigned char **value)
{
	if (!VICQP_DSS_LIKELY_(dss && (size_t)(dss->end - dss->next) > dss->described + size))
		return false;
	*value = dss->next + dss->described + 1;
	return VICQP_DSS_LIKELY_((*value)[-1] == 1 && (!dss->described || *dss->next == type));
}

VICQP_DSS_INLINE_ bool vicqp_dss_put_(struct vicqp_dss *dss, uint32_t type, const void *value,
				      size_t size)
{
	unsigned char *at;

	if (!VICQP_DSS_LITTLE_ENDIAN_ || !vicqp_dss_start_(dss, type, size, &at))
		return false;
	memcpy(at, value, size);
	dss->end = at + size;
	return true;
}

VICQP_DSS_INLINE_ bool vicqp_dss_get_(struct vicqp_dss *dss, uint32_t type, void *value,
				      size_t size)
{
	const unsigned char *at;

	if (!VICQP_DSS_LITTLE_ENDIAN_ || !value || !vicqp_dss_find_(dss, type, size, &at))
		return false;
	memcpy(value, at, size);
	dss->next = at + size;
	return true;
}

VICQP_DSS_INLINE_ bool vicqp_dss_get_string_(struct vicqp_dss *dss, const char **string)
{
	const unsigned char *at;
	size_t size;

	if (!string || !vicqp_dss_find_(dss, VICQP_DSS_STRING, 1, &at))
		return false;
	size = *at++;
	if (!VICQP_DSS_LIKELY_(size && size <= VICQP_DSS_SHORT_ &&
			       size <= (size_t)(dss->end - at) && !at[size - 1]))
		return false;
	*string = (const char *)at;
	dss->next = at + size;
	return true;
}

VICQP_DSS_INLINE_ int vicqp_dss_pack_string(struct vicqp_dss *dss, const char *string)
{
	size_t length = string ? strlen(string) : 0;
	unsigned char *at;

	if (!VICQP_DSS_LIKELY_(string && length < VICQP_DSS_SHORT_) ||
	    !vicqp_dss_start_(dss, VICQP_DSS_STRING, length + 2, &at))
		return vicqp_dss_pack_chars(dss, string, length);
	*at = (unsigned char)(length + 1);
	dss->end = at + length + 2;
	/* If GCC knows that a copy is short, it uses a string instruction that is slow to start. */
	if (!__builtin_constant_p(length))
		__asm__("" : "+r"(length));
	memcpy(at + 1, string, length + 1);
	return 0;
}

VICQP_DSS_INLINE_ int vicqp_dss_view_string(struct vicqp_dss *dss, const char **string)
{
	if (vicqp_dss_get_string_(dss, string))
		return 0;
	return vicqp_dss_view(dss, VICQP_DSS_STRING, string, NULL);
}

/* The copy lets the value stay in a register in the common case. */
#define VICQP_DSS_SCALAR_(name, ctype, type)                                               \
	VICQP_DSS_INLINE_ int vicqp_dss_pack_##name(struct vicqp_dss *dss, ctype value)    \
	{                                                                                  \
		if (!vicqp_dss_put_(dss, type, &value, sizeof(value))) {                   \
			const ctype copy = value;                                          \
                                                                                           \
			return vicqp_dss_pack(dss, type, &copy, 1);                        \
		}                                                                          \
		return 0;                                                                  \
	}                                                                                  \
	VICQP_DSS_INLINE_ int vicqp_dss_unpack_##name(struct vicqp_dss *dss, ctype *value) \
	{                                                                                  \
		if (vicqp_dss_get_(dss, type, value, sizeof(*value)))                      \
			return 0;                                                          \
		return vicqp_dss_unpack(dss, type, value, NULL);                           \
	}

/* vicqp_dss_pack_int32(dss, value), vicqp_dss_unpack_int32(dss, &value), and so on. */
VICQP_DSS_SCALAR_(int8, int8_t, VICQP_DSS_INT8)
VICQP_DSS_SCALAR_(int16, int16_t, VICQP_DSS_INT16)
VICQP_DSS_SCALAR_(int32, int32_t, VICQP_DSS_INT32)
VICQP_DSS_SCALAR_(int64, int64_t, VICQP_DSS_INT64)
VICQP_DSS_SCALAR_(uint8, uint8_t, VICQP_DSS_UINT8)
VICQP_DSS_SCALAR_(uint16, uint16_t, VICQP_DSS_UINT16)
VICQP_DSS_SCALAR_(uint32, uint32_t, VICQP_DSS_UINT32)
VICQP_DSS_SCALAR_(uint64, uint64_t, VICQP_DSS_UINT64)
VICQP_DSS_SCALAR_(float, float, VICQP_DSS_FLOAT)
VICQP_DSS_SCALAR_(double, double, VICQP_DSS_DOUBLE)

#ifdef __cplusplus
}
#endif

#endif
