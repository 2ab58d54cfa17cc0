#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# vicqp dss prints any described buffer as harmless text, and explains what it cannot print.
set -u
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

vicqp=$VICQP_BUILD/bin/vicqp

# store FILE MODE HEX...: a buffer of fewer than 256 bytes of items.
store() {
	local items

	items=$(tr -d ' ' <<<"${*:3}")
	printf '8944535301%02x0200%02x00000000000000%s' "$2" $((${#items} / 2)) "$items" |
		tr a-f A-F | basenc --base16 -d >"$1"
}

store mixed 1 05 01 2a000000 0a 02 0100000000000000 ffffffffffffffff \
	0e 02 9a9999999999b93f 000000000000f0ff 0f 01 0100000000000000 02000000 \
	13 01 026b00 46 03 020101 14 01 89445353 01000000 0200000000000000 0105
# An escape sequence, quotes and a line end; e acute, an emoji, CSI and a change of direction;
# then a surrogate, an overlong slash and a cut character.
store strings 1 11 04 09 1b5b324a225c0a7f00 0c c3a9f09f9880c29be280ae00 08 eda080c0af41e200 00
store extremes 1 03 03 807f00 06 02 0000000000000080 ffffffffffff1f00 11 01 05 1f207e7f00 12 01 03 00a5ff
store plain 0 01 2a000000
store empty 1
store damaged 1 05 01 2a000000 11 01 05 6869

# prints ARGUMENT...: what standard input holds.
prints() {
	capture "$vicqp" dss "$@" </dev/null && diff output -
}

# json_is FILE VALUE
json_is() {
	capture "$vicqp" dss "$1" --json && ! LC_ALL=C grep -q '[^ -~]' output &&
		jq -e ".items == $2" output >/dev/null
}

# refuses STATUS TEXT ARGUMENT...
refuses() {
	timeout 60 "$vicqp" dss "${@:3}" >output 2>errors
	(($? == $1)) && [[ ! -s output ]] && grep -qF -- "$2" errors
}

reads_a_pipe() {
	diff <("$vicqp" dss - < <(cat mixed)) <("$vicqp" dss mixed) && "$vicqp" dss - <mixed | grep -q 42
}

check 'items are printed as text' prints mixed <<'END'
int32 42
uint64[2] 1, 18446744073709551615
double[2] 0.1, -inf
time 1s+2ns
pair "k" = type 70 {
  bool true
}
buffer plain <0105>
END
check 'items are printed as JSON' json_is mixed '[
	{type: "int32", values: [42]},
	{type: "uint64", values: [1, "18446744073709551615"]},
	{type: "double", values: [0.1, "-inf"]},
	{type: "time", values: [{seconds: 1, nanoseconds: 2}]},
	{type: "pair", values: [{key: "k", type: 70, value: {items: [{type: "bool", values: [true]}]}}]},
	{type: "buffer", values: [{plain: "0105"}]}]'
check 'strings are harmless as text' prints strings <<'END'
string[4] "\u001b[2J\"\\\n\u007f", "é😀\u009b\u202e", "\xed\xa0\x80\xc0\xafA\xe2", null
END
check 'strings are exact in JSON' json_is strings '[{type: "string", values:
	["\u001b[2J\"\\\n\u007f", "é😀\u009b\u202e", {hex: "eda080c0af41e2"}, null]}]'
check 'the ends of each range are spelt right' prints extremes <<'END'
int8[3] -128, 127, 0
int64[2] -9223372036854775808, 9007199254740991
string "\u001f ~\u007f"
blob <00a5ff>
END
check 'an empty buffer has no items' json_is empty '[]'
check 'standard input is read' reads_a_pipe
check 'a plain buffer is explained' refuses 1 VICQP_DSS_DESCRIBE=1 plain
check 'damage is located, and nothing is printed' refuses 1 'damage near byte 25' --json damaged
check 'a cut file is refused' refuses 1 'cut short' <(head -c 30 mixed)
check 'endless bytes after the buffer are refused' refuses 1 'more follow' <(cat mixed /dev/zero)
check 'an endless file of another kind is refused' refuses 1 'do not begin as a DSS' /dev/zero
check 'an empty file is refused' refuses 1 'too few' /dev/null
check 'a missing file is named' refuses 1 'cannot read gone?[2J: No such file' $'gone\e[2J'
check 'a folder is refused' refuses 1 'Is a directory' .
check 'the file is needed' refuses 2 FILE --json
check 'a second file is refused' refuses 2 plain mixed plain
finish
