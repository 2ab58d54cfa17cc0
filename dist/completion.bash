# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Completion for vicqp. The commands and their options come from its --help.

_vicqp() {
	local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices='' usage first

	if ((COMP_CWORD == 1)); then
		choices="--help --version $("$1" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')"
	else
		# Past exec's options, the line is another program's.
		for ((first = 2; first < COMP_CWORD; first++)); do
			[[ ${COMP_WORDS[first]} == -* ]] || break
		done
		if [[ $command == exec && ${COMP_WORDS[first]} != -* ]]; then
			_command_offset "$first"
			return
		fi
		usage=$("$1" "$command" --help 2>/dev/null | sed '/^$/Q')
		if [[ $word == -* ]]; then
			choices="--help $(grep -oE -- '--[a-z][a-z-]*' <<<"$usage")"
		elif ((COMP_CWORD == 2)); then
			choices=$(grep -oE '[a-z]+(\|[a-z]+)+' <<<"$usage" | tr '|' ' ')
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _vicqp vicqp
