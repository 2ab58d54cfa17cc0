// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The trace component: a timeline in Chrome's JSON array format, which Perfetto opens even if the
 * closing bracket is missing. It keeps a buffer of its own, as a forked child would flush stdio's.
 */
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "base/clock.h"
#include "crcp/choose.h"

#define SUFFIX ".json"
#define BUFFER_SIZE 65536
/* No event is longer, even the one with the longest names all escaped. */
#define EVENT_ROOM 4096
#define LONGEST_FLUSH_DELAY SECOND
#define REPLACEMENT_CHARACTER 0xfffd
#define LAST_CHARACTER 0x10ffff

struct trace {
	int fd;
	int error;
	int rank;
	int process; /* as the timeline numbers it */
	uint64_t epoch; /* the real time at which the monotonic clock read 0 */
	uint64_t flushed_at;
	size_t used;
	char path[PATH_MAX];
	char buffer[BUFFER_SIZE];
};

static void flush(struct trace *trace)
{
	for (size_t done = 0; done < trace->used && !trace->error;) {
		ssize_t size = write(trace->fd, trace->buffer + done, trace->used - done);

		if (size >= 0) {
			done += (size_t)size;
		} else if (errno != EINTR) {
			trace->error = -errno;
			report(trace->rank, "the trace in %s ends here: %s", trace->path,
			       strerror(-trace->error));
		}
	}
	trace->used = 0;
	trace->flushed_at = clock_now();
}

static PRINTF(2, 3) void add(struct trace *trace, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	trace->used += (size_t)vsnprintf(trace->buffer + trace->used, BUFFER_SIZE - trace->used,
					 format, arguments);
	va_end(arguments);
}

static void add_character(struct trace *trace, uint32_t code)
{
	if (code >= ' ' && code <= '~' && code != '"' && code != '\\')
		add(trace, "%c", (int)code);
	else if (code <= UINT16_MAX || code > LAST_CHARACTER)
		add(trace, "\\u%04x", code <= UINT16_MAX ? code : REPLACEMENT_CHARACTER);
	else
		add(trace, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
}

/* Adds the start of @text as the inside of a string. Bytes that are not UTF-8 are replaced. */
static void add_text(struct trace *trace, iconv_t decoder, char *text)
{
	for (size_t left = strnlen(text, NAME_MAX); left;) {
		wchar_t character;
		size_t room = sizeof(character);
		char *to = (char *)&character;

		iconv(decoder, &text, &left, &to, &room);
		if (room) {
			character = REPLACEMENT_CHARACTER;
			text++;
			left--;
		}
		add_character(trace, (uint32_t)character);
	}
}

static int name_process(struct trace *trace)
{
	iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
	char host[HOST_NAME_MAX + 1] = "";

	if ((intptr_t)decoder == -1)
		return -errno;
	gethostname(host, sizeof(host) - 1);
	add(trace, "[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"",
	    trace->process);
	if (trace->rank != NO_RANK)
		add(trace, "rank %d: ", trace->rank);
	add_text(trace, decoder, program_invocation_short_name);
	add(trace, " on ");
	add_text(trace, decoder, host);
	add(trace, "\"}}");
	iconv_close(decoder);
	return 0;
}

/* The random part keeps the files of several jobs, runs and endpoints apart. */
static int create_file(struct trace *trace)
{
	struct settings settings;
	const char *folder;
	size_t length;

	settings_read_one(&settings, "VICQP_TRACE_DIR", trace->rank);
	folder = settings.trace_dir + strspn(settings.trace_dir, SPACES);
	for (length = strlen(folder); strchr(SPACES, folder[length - 1]);)
		length--;
	if (snprintf(trace->path, sizeof(trace->path), "%.*s/vicqp-trace-%d-XXXXXX" SUFFIX,
		     (int)length, folder, trace->process) >= PATH_MAX)
		errno = ENAMETOOLONG;
	else
		trace->fd = mkostemps(trace->path, strlen(SUFFIX), O_CLOEXEC);
	if (trace->fd >= 0)
		return 0;
	trace->error = -errno;
	report(trace->rank, "cannot write a trace in %.*s: %s; set VICQP_TRACE_DIR", (int)length,
	       folder, strerror(-trace->error));
	return trace->error;
}

static int trace_init(int rank, void **state)
{
	struct trace *trace = calloc(1, sizeof(*trace));
	struct timespec now;
	int error;

	if (!trace)
		return -ENOMEM;
	trace->fd = -1;
	trace->rank = rank;
	trace->process = rank == NO_RANK ? getpid() : rank;
	clock_gettime(CLOCK_REALTIME, &now);
	trace->epoch = clock_nanoseconds(now) - clock_now();
	error = name_process(trace);
	error = error ?: create_file(trace);
	if (error) {
		free(trace);
		return error;
	}
	flush(trace);
	*state = trace;
	return 0;
}

/* A trace that could not be written has been reported, and does not fail the program. */
static int trace_finalize(void *state)
{
	struct trace *trace = state;

	add(trace, "\n]\n");
	flush(trace);
	if (close(trace->fd) && !trace->error)
		report(trace->rank, "the trace in %s is incomplete: %s", trace->path,
		       strerror(errno));
	free(trace);
	return 0;
}

static int trace_pre(void *state, struct vicqp_crcp_call *call)
{
	call->scratch = clock_now();
	return VICQP_CRCP_PROCEED;
}

static bool is_ft_event(const struct vicqp_crcp_call *call)
{
	return call->op == VICQP_CRCP_FT_EVENT || call->op == VICQP_CRCP_TRANSPORT_FT_EVENT;
}

/* Tags of 64 bits are strings, as readers of JSON would round them. */
static void add_arguments(struct trace *trace, const struct vicqp_crcp_call *call)
{
	static const char *const events[] = { [VICQP_FT_CHECKPOINT] = "checkpoint",
					      [VICQP_FT_CONTINUE] = "continue",
					      [VICQP_FT_RESTART] = "restart",
					      [VICQP_FT_TERM] = "term" };

	add(trace, "\"result\":%d", call->result);
	if (call->rank >= 0)
		add(trace, ",\"rank\":%d", call->rank);
	if (call->peer >= 0)
		add(trace, ",\"peer\":%d", call->peer);
	if (call->comm && (call->peer >= 0 || call->buffer))
		add(trace, ",\"tag\":%" PRId64, call->tag);
	else if (call->tag)
		add(trace, ",\"tag\":\"%#" PRIx64 "\"", (uint64_t)call->tag);
	if (call->size)
		add(trace, ",\"size\":%" PRIu64, call->size);
	if (is_ft_event(call))
		add(trace, ",\"event\":\"%s\"", events[call->event]);
}

static void trace_post(void *state, const struct vicqp_crcp_call *call)
{
	static _Thread_local pid_t thread;
	struct trace *trace = state;
	const uint64_t now = clock_now();
	const uint64_t start = trace->epoch + call->scratch, duration = now - call->scratch;

	/* A program that polls would fill the disk with these. */
	if (trace->error || call->result == -EAGAIN)
		return;
	thread = thread ?: gettid();
	add(trace,
	    ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRIu64
	    ".%03u,\"dur\":%" PRIu64 ".%03u,\"args\":{",
	    crcp_op_names[call->op], trace->process, thread, start / MICROSECOND,
	    (unsigned int)(start % MICROSECOND), duration / MICROSECOND,
	    (unsigned int)(duration % MICROSECOND));
	add_arguments(trace, call);
	add(trace, "}}");
	if (trace->used > BUFFER_SIZE - EVENT_ROOM || is_ft_event(call) ||
	    now - trace->flushed_at > LONGEST_FLUSH_DELAY)
		flush(trace);
}

const struct vicqp_crcp_component trace_component = {
	.name = "trace",
	.priority = -1,
	.ops = VICQP_CRCP_ALL & ~VICQP_CRCP_BIT(VICQP_CRCP_PROGRESS),
	.init = trace_init,
	.finalize = trace_finalize,
	.pre = trace_pre,
	.post = trace_post,
};
