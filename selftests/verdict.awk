# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Judges one program's TAP output, given its exit status (-v status=N).
# Prints the numbers of passed and of failed cases, then what was wrong.

/^1\.\.[0-9]+/ { plan = substr($1, 4) }
/^ok( |$)/ { if (toupper($0) ~ /# *(SKIP|XFAIL|TODO)/) skipped++; else passed++ }
/^not ok( |$)/ { failed++ }

END {
	ran = passed + failed + skipped
	if (status == 124 || status == 137)
		fault = "timed out"
	else if (status != 0 && !failed)
		fault = "exit status " status
	else if (plan == "")
		fault = "no TAP plan"
	else if (ran == 0)
		fault = "ran no test"
	else if (ran != plan + 0)
		fault = "ran " ran " of " plan " tests"

	why = (failed ? ", " failed " failed" : "") (skipped ? ", " skipped " skipped" : "")
	why = why (fault ? ", " fault : "")
	print passed + 0, failed + skipped + (fault != ""), substr(why, 3)
}
