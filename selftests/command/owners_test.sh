#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Whose queue pairs vicqp stat shows. It changes users, so it needs the real root of a guest.
#
# usage: hosts 2 owners_test.sh ENGINE
set -u
# shellcheck source=selftests/command/common.sh
. "${0%/*}/common.sh"

FIRST=60001 SECOND=60002

as() {
	setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

# hold UID [PREFIX...]: sets $parent and $child.
hold() {
	read -r parent child < <(as "$@" /usr/bin/python3 -IS holder.py ./libvicqp.so)
}

# sees UID LIST: whether that user is shown just these pairs of user and process.
sees() {
	exits 0 as "$1" ./vicqp stat --json --interval 0 && [[ ! -s errors ]] &&
		holds "[.queue_pairs[] | [.uid, .pid]] | sort == [$2]"
}

kernel_refuses_another_user() {
	local link

	link=$(find "/proc/$first/fd" -lname '/memfd:vicqp-stat*') &&
		exits 0 as $FIRST cat "$link" && exits 1 as $SECOND cat "$link"
}

keeps_the_program_as_text() {
	exits 0 ./vicqp stat --json --interval 0 &&
		holds '.queue_pairs[0] | .program == "a\u001b[2J\\xff\n\"b" and .engine == env.engine' &&
		exits 0 ./vicqp stat --interval 0 && shows "^$FIRST +$first +"'a\\x1b\[2J\\xff\\x0a"b +0 '
}

forgets_a_killed_parent() {
	kill -KILL "$first" && eventually sees 0 "[$SECOND, $second]" && kill -0 "$first_child"
}

runs_under_a_file_size_limit() {
	hold $FIRST prlimit --fsize=4096 && kill -0 "$parent"
}

# Other users may not be able to reach the tree.
cp "$vicqp" "$VICQP_BUILD/lib/libvicqp.so" "$tree/selftests/command/holder.py" . &&
	chmod -R a+rX . || exit
hold $FIRST && first=$parent first_child=$child && hold $SECOND && second=$parent || exit

check 'root sees all, and no forked child' sees 0 "[$FIRST, $first], [$SECOND, $second]"
check 'one user sees only their own' sees $FIRST "[$FIRST, $first]"
check 'so does the other' sees $SECOND "[$SECOND, $second]"
check 'it is the kernel that refuses' kernel_refuses_another_user
check "a program's name stays text" keeps_the_program_as_text
check 'a killed process is gone, although its child lives' forgets_a_killed_parent
check 'a limit on file sizes does not stop a job' runs_under_a_file_size_limit
finish
