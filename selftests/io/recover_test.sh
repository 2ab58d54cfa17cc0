#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp recover on the stored logs of version 1, whole and damaged. Every release must pass this,
# with the sample as it is. In it, three ranks took turns to write nine records, under a view with
# gaps, after one that was synced.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

ALL='synced;A0;C1a;B2ab;A3abc;C4abcd;B5abcde;A6abcdef;C7abcdefg;B8abcdefgh;'
HEADER_SIZE=120

# with_sample COMMAND...: runs in a fresh copy, whose logs are in $logs.
with_sample() {
	cd "$(mktemp -d -p "$scratch")" && cp -R "$tree/selftests/io/sample-v1/." . || return
	logs=$(echo .journal.vicqp-*/*)
	"$@"
}

recover() {
	"$VICQP_BUILD/bin/vicqp" recover "$@"
}

# poke FILE OFFSET BYTES
poke() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

holds() {
	[[ $(tr -d '.\n' <journal) == "$1" ]]
}

has_no_logs() {
	! compgen -G '.*.vicqp-*' >/dev/null
}

# recovers RECORDS TORN_RECORDS TORN_BYTES TEXT
recovers() {
	[[ $(recover --json journal | jq -r '"\(.records) \(.torn_records) \(.torn_bytes)"') == "$1 $2 $3" ]] &&
		holds "$4" && has_no_logs
}

# refuses MESSAGE: and changes nothing.
refuses() {
	local before

	before=$(find . -type f ! -name output -exec cksum {} +)
	! capture recover journal && grep -q "$1" output &&
		[[ $(find . -type f ! -name output -exec cksum {} +) == "$before" ]]
}

whole() {
	capture recover journal && grep -q '^journal: merged 9 records, 63 bytes' output && has_no_logs &&
		diff journal - <<-EOF
			.......................
			.sync.ed;A.0;C1..a;B2ab
			.;A3a.bc;C.4abc..d;B5ab
			.cde;.A6ab.cdef..;C7abc
			.defg.;B8a.bcde..fgh;..
			.......................
		EOF
}

repeated() {
	recovers 9 0 0 "$ALL" && [[ $(recover journal) == 'journal: nothing to recover' ]] && holds "$ALL"
}

through_link() {
	mkdir far && ln -s ../journal far/$'odd\e[2Jname' && capture recover far/* &&
		grep -qF 'odd\x1b[2Jname' output && holds "$ALL"
}

excess_is_pointed_out() {
	cp -R . ../exact && capture recover journal && grep -q 'from offset 117;' output &&
		cd ../exact && truncate -s 117 journal && capture recover journal && ! grep -q offset output
}

short_data() {
	truncate -s -1 "$logs/1.data" && recovers 8 1 10 "${ALL/B8abcdefgh;/}"
}

short_index() {
	truncate -s -5 "$logs/2.index" && recovers 8 1 10 "${ALL/C7abcdefg;/}"
}

lost_index() {
	rm "$logs/0.index" && recovers 6 0 18 'synced;C1a;B2ab;C4abcd;B5abcde;C7abcdefg;B8abcdefgh;'
}

damaged_record() {
	poke "$logs/1.data" $((HEADER_SIZE + 1)) x && recovers 8 1 5 "${ALL/B2ab;/}"
}

damaged_entries() {
	poke "$logs/0.index" 7 '\x7f' && poke "$logs/0.index" 55 '\xff' &&
		recovers 7 2 9 'synced;C1a;B2ab;C4abcd;B5abcde;A6abcdef;C7abcdefg;B8abcdefgh;'
}

one_damaged_header() {
	poke "$logs/0.data" 32 x && recovers 9 0 0 "$ALL"
}

all_damaged_headers() {
	poke "$logs/0.data" 0 x && poke "$logs/1.data" 23 '\xff' && poke "$logs/2.data" 64 x &&
		refuses 'headers are damaged'
}

# The first bytes are the checksum that the header has with a 2 in it.
later_version() {
	poke "$logs/0.data" 8 '\x17\xfc\x9f\x96\xf7\x8e\x85\xaa' && poke "$logs/0.data" 24 '\x02' &&
		refuses 'a later release'
}

already_merged() {
	rm "$logs"/0.* && mv "$logs" "$logs.merged" && recovers 0 0 0 'synced;'
}

deleted_after_merge() {
	mv "$logs" "$logs.merged" && touch "${logs%1}2" && mkdir "${logs%1}3" && rm journal &&
		! capture recover journal && grep -q 'No such file' output && [[ ! -e journal ]] && has_no_logs
}

discarded() {
	capture recover --discard journal && grep -q 'discarded 3 logs' output && holds 'synced;' &&
		has_no_logs
}

strangers_stay() {
	echo mine | tee "$logs/../notes" >"$logs/00.data" && capture recover journal && holds "$ALL" &&
		[[ $(cat .journal.vicqp-*/{notes,*/00.data}) == $'mine\nmine' ]]
}

bad_arguments() {
	! capture recover absent && grep -q 'No such file' output && [[ ! -e absent ]] &&
		! capture recover && ! capture recover journal other && holds 'synced;'
}

for name in whole repeated through_link short_data short_index lost_index damaged_record \
	damaged_entries one_damaged_header all_damaged_headers later_version already_merged \
	excess_is_pointed_out deleted_after_merge discarded strangers_stay bad_arguments; do
	check "$name" with_sample "$name"
done
finish
