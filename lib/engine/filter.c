// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <net/if.h>
#include <stdlib.h>

#include "base/parse.h"

#define SEPARATORS "," SPACES
#define DIGITS "0123456789"
#define WILDCARDS "*?["
#define PATTERN_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS WILDCARDS "]!^-_.+:"
#define ENTRY_SIZE 64
#define MAX_QUOTED 256

enum mark {
	INCLUDED = 1 << 0,
	EXCLUDED = 1 << 1,
	WANTED_LOOPBACK = 1 << 2,
};

struct entry {
	char text[ENTRY_SIZE];
	bool is_too_long;
	bool is_glob;
	bool is_subnet;
	bool ignores_case;
	struct vicqp_interface subnet;
};

struct filter {
	const struct vicqp_interface *list;
	uint32_t count;
	uint8_t *marks;
	struct text *why;
};

static bool is_blank(const char *text)
{
	return !text || !text[strspn(text, SEPARATORS)];
}

/* Returns the rest of @text. Spaces around a slash do not end an entry. */
static const char *read_entry(const char *text, struct entry *entry)
{
	size_t length = 0;

	*entry = (struct entry){ 0 };
	text += strspn(text, SEPARATORS);
	while (*text && !strchr(SEPARATORS, *text)) {
		const char *next = text + 1 + strspn(text + 1, SPACES);

		if (length < sizeof(entry->text) - 1)
			entry->text[length++] = *text;
		else
			entry->is_too_long = true;
		text = *text == '/' || *next == '/' ? next : text + 1;
	}
	return text;
}

static bool parse_subnet(const char *text, struct vicqp_interface *subnet)
{
	char address[ENTRY_SIZE] = "";
	size_t length = strcspn(text, "/");
	const char *digits = text + length + 1;
	unsigned long prefix = 0;
	__be32 v4;

	memcpy(address, text, length);
	if (inet_pton(AF_INET, address, &v4) == 1) {
		subnet->address = ip_from_v4(v4);
		prefix = IPV4_MAPPED_PREFIX;
	} else if (inet_pton(AF_INET6, address, &subnet->address) != 1) {
		return false;
	}
	if (!text[length])
		prefix = 128;
	else if (*digits && strlen(digits) <= 3 && !digits[strspn(digits, DIGITS)])
		prefix += strtoul(digits, NULL, 10);
	else
		return false;
	subnet->prefix = (uint8_t)prefix;
	return prefix <= 128;
}

static bool is_within(const struct vicqp_interface *subnet, const struct vicqp_ip *ip)
{
	const uint8_t *a = (const uint8_t *)&subnet->address, *b = (const uint8_t *)ip;
	unsigned int whole = subnet->prefix / 8, rest = subnet->prefix % 8;

	return ip_is_v4(ip) == ip_is_v4(&subnet->address) && !memcmp(a, b, whole) &&
	       (!rest || !((a[whole] ^ b[whole]) >> (8 - rest)));
}

static bool matches(const struct entry *entry, const struct vicqp_interface *interface)
{
	int flags = FNM_NOESCAPE | (entry->ignores_case ? FNM_CASEFOLD : 0);

	if (entry->is_subnet)
		return is_within(&entry->subnet, &interface->address);
	/* 10.1.* can only be meant for addresses, whereas *1 or f* is meant for names. */
	if (entry->is_glob &&
	    (strchr(entry->text, ':') || (strspn(entry->text, DIGITS) && strchr(entry->text, '.'))))
		return !fnmatch(entry->text, ip_format(&interface->address).bytes, FNM_CASEFOLD);
	return !fnmatch(entry->text, interface->name, flags);
}

/* Returns 0, 1, or 2 for more. */
static unsigned int count_devices(const struct filter *filter, const struct entry *entry)
{
	const struct vicqp_interface *first = NULL;

	for (uint32_t i = 0; i < filter->count; i++) {
		if (!matches(entry, &filter->list[i]))
			continue;
		if (first && first->ifindex != filter->list[i].ifindex)
			return 2;
		first = &filter->list[i];
	}
	return first ? 1 : 0;
}

/* Returns what is wrong with the entry, or NULL. */
static const char *interpret(const struct filter *filter, struct entry *entry)
{
	const char *text = entry->text, *bracket = strrchr(text, '[');

	if (entry->is_too_long)
		return "is too long";
	entry->is_glob = strpbrk(text, WILDCARDS);
	/* Whatever an interface is really called is a good name. */
	if (!entry->is_glob && count_devices(filter, entry))
		return NULL;
	if (strchr(text, '/') ||
	    (!entry->is_glob && (strchr(text, ':') || !text[strspn(text, DIGITS ".")]))) {
		entry->is_subnet = true;
		return parse_subnet(text, &entry->subnet) ?
			       NULL :
			       "is not an address or a subnet such as 10.1.0.0/16 or fd00::/64";
	}
	if (text[strspn(text, PATTERN_CHARACTERS)] || (bracket && !strchr(bracket, ']')) ||
	    strcspn(text, "]!^") < strcspn(text, "[") ||
	    (!entry->is_glob && strlen(text) >= IFNAMSIZ))
		return "is not a name such as eth0, a glob such as eth*, an address or a subnet";
	entry->ignores_case = !count_devices(filter, entry);
	if (!entry->is_glob && count_devices(filter, entry) > 1)
		return "could be several interfaces, whose names differ only in case";
	return NULL;
}

/* Trimmed, and with nothing that a terminal would act on. */
static void quote(struct text *why, const char *text)
{
	size_t length;

	text += strspn(text, SPACES);
	for (length = strlen(text); length && strchr(SPACES, text[length - 1]);)
		length--;
	text_add(why, "\"");
	for (size_t i = 0; i < min_u64(length, MAX_QUOTED); i++) {
		unsigned char byte = (unsigned char)text[i];

		text_add(why, byte < ' ' || byte > '~' ? "\\x%02x" : "%c", byte);
	}
	text_add(why, "%s\"", length > MAX_QUOTED ? "..." : "");
}

static int refuse(const struct filter *filter)
{
	text_add(filter->why, "; this host has%s", filter->count ? "" : " no addresses");
	for (uint32_t i = 0; i < filter->count; i++) {
		const struct vicqp_interface *interface = &filter->list[i];

		if (!i || interface->ifindex != interface[-1].ifindex)
			text_add(filter->why, "%s %s%s", i ? "," : "", interface->name,
				 interface->flags & VICQP_INTERFACE_RUNNING ? "" : " (down)");
		text_add(filter->why, " %s/%d", ip_format(&interface->address).bytes,
			 interface->prefix -
				 (ip_is_v4(&interface->address) ? IPV4_MAPPED_PREFIX : 0));
	}
	return -EINVAL;
}

static int mark_matches(const struct filter *filter, const char *variable, const char *text,
			enum mark mark)
{
	while (!is_blank(text)) {
		struct entry entry;
		const char *fault;
		bool is_specific;

		text = read_entry(text, &entry);
		fault = interpret(filter, &entry);
		if (fault) {
			text_add(filter->why, "%s: ", variable);
			quote(filter->why, entry.text);
			text_add(filter->why, " %s", fault);
			return refuse(filter);
		}
		is_specific = count_devices(filter, &entry) == 1;
		for (uint32_t i = 0; i < filter->count; i++) {
			if (!matches(&entry, &filter->list[i]))
				continue;
			filter->marks[i] |= mark;
			if (is_specific && (filter->list[i].flags & VICQP_INTERFACE_LOOPBACK))
				filter->marks[i] |= WANTED_LOOPBACK;
		}
	}
	return 0;
}

/* Whoever excludes a device's subnets does not expect traffic on its link-local address. */
static bool is_left_alone(const struct filter *filter, const struct vicqp_interface *link_local)
{
	bool had_others = false;

	for (uint32_t i = 0; i < filter->count; i++) {
		if (filter->list[i].ifindex != link_local->ifindex ||
		    ip_is_link_local(&filter->list[i].address))
			continue;
		if (!(filter->marks[i] & EXCLUDED))
			return false;
		had_others = true;
	}
	return had_others;
}

static bool is_kept(const struct filter *filter, uint32_t index, bool has_include)
{
	const struct vicqp_interface *interface = &filter->list[index];

	if (!vicqp_match_is_usable(interface) || (filter->marks[index] & EXCLUDED))
		return false;
	if (has_include)
		return filter->marks[index] & INCLUDED;
	return !ip_is_link_local(&interface->address) || !is_left_alone(filter, interface);
}

static int check_remainder(const struct filter *filter, const char *include, const char *exclude)
{
	bool has_include = !is_blank(include), had_any = false;

	for (uint32_t i = 0; i < filter->count; i++) {
		if (is_kept(filter, i, has_include) ||
		    filter->marks[i] == (INCLUDED | WANTED_LOOPBACK))
			return 0;
		had_any |= vicqp_match_is_usable(&filter->list[i]);
	}
	if (!had_any && !has_include)
		return 0;
	if (has_include) {
		text_add(filter->why, "VICQP_IF_INCLUDE=");
		quote(filter->why, include);
	}
	if (!is_blank(exclude)) {
		text_add(filter->why, "%sVICQP_IF_EXCLUDE=", has_include ? " with " : "");
		quote(filter->why, exclude);
	}
	text_add(filter->why, " leaves no running interface");
	return refuse(filter);
}

int interfaces_filter(struct vicqp_interface *list, uint32_t *count, const char *include,
		      const char *exclude, struct text *why)
{
	const struct filter filter = { list, *count, calloc(*count + 1, 2), why };
	uint8_t *keeps;
	int error;

	if (!filter.marks) {
		text_add(why, "out of memory");
		return -ENOMEM;
	}
	error = mark_matches(&filter, "VICQP_IF_INCLUDE", include, INCLUDED);
	error = error ?: mark_matches(&filter, "VICQP_IF_EXCLUDE", exclude, EXCLUDED);
	error = error ?: check_remainder(&filter, include, exclude);
	if (!error) {
		/* Nothing may move until all are judged. */
		keeps = filter.marks + filter.count;
		for (uint32_t i = 0; i < filter.count; i++)
			keeps[i] = is_kept(&filter, i, !is_blank(include));
		*count = 0;
		for (uint32_t i = 0; i < filter.count; i++) {
			if (keeps[i])
				list[(*count)++] = list[i];
		}
	}
	free(filter.marks);
	return error;
}
