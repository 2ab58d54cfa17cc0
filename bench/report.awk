# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reads a suite's cases, then its samples. Prints the table of medians, and writes the TSV file and
# the speeds to plot. A ratio above 1 is a win over the best peer.

function median(key,    count, i, j, sorted) {
	count = samples[key]
	for (i = 1; i <= count; i++) {
		for (j = i; j > 1 && sorted[j - 1] > sample[key, i]; j--)
			sorted[j] = sorted[j - 1]
		sorted[j] = sample[key, i]
	}
	return count ? (sorted[int((count + 1) / 2)] + sorted[int(count / 2) + 1]) / 2 : 0
}

# How many times better a is than b; 0 when either is missing.
function ratio(name, a, b) {
	return !a || !b ? 0 : better[name] == "lower" ? b / a : a / b
}

function figure(value) {
	return value ? sprintf(value < 100 ? "%.2f" : "%.0f", value) : "NA"
}

function report(name,    i, key, value, best, mark, lead) {
	printf "%-30s %-7s", name, unit[name]
	for (i = 1; i <= count; i++) {
		key = name SUBSEP contender[i]
		value[i] = median(key)
		mark = samples[key] && samples[key] < rounds ? "*" : " "
		incomplete += mark == "*"
		printf " %7s%s", value[i] ? figure(value[i]) : key in absent ? "-" : "failed", mark
		if (i > 1 && value[i] && (!best || ratio(name, value[i], value[best]) > 1))
			best = i
	}
	lead = ratio(name, value[1], value[best])
	if (samples[name, contender[1]] < rounds || (count > 1 && !best))
		status = 1
	printf " %5s %6s %6s%s\n", best ? contender[best] : "NA", figure(lead), target[name], \
		lead && lead < target[name] ? "  missed" : ""

	print name, figure(value[1]), figure(value[best]), best ? contender[best] : "NA", \
		lead ? sprintf("%.3f", lead) : "NA", target[name] > tsv
	printf "%s %s", name, target[name] > speeds
	for (i = 1; i <= count; i++)
		printf " %f", ratio(name, value[i], value[best]) > speeds
	print "" > speeds
}

FILENAME == ARGV[1] {
	names[++cases] = $1
	unit[$1] = $2
	better[$1] = $3
	target[$1] = $4
	next
}

$3 == "-" { absent[$1, $2] }
{ sample[$1, $2, ++samples[$1, $2]] = $3 + 0 }

END {
	OFS = "\t"
	count = split(contenders, contender, " ")
	print "case", "ours", "peer", "peer_name", "ratio", "target" > tsv
	print "case target " contenders > speeds

	printf "%-30s %-7s", "case", "unit"
	for (column = 1; column <= count; column++)
		printf " %7s ", contender[column]
	printf " %5s %6s %6s\n", "best", "ratio", "target"
	for (row = 1; row <= cases; row++)
		report(names[row])
	if (incomplete)
		print "* failed in some rounds"
	exit status
}
