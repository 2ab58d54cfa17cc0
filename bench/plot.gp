# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Draws the file "speeds" of report.awk. Given: suite, and the number of contenders.

set terminal pngcairo size 1400, 700 noenhanced font ',11'
set output '../' . suite . '.png'
set title 'Suite ' . suite . ': speed relative to the best peer (higher is better)'
set style data histograms
set style histogram clustered gap 2
set style fill solid noborder
set yrange [0:*]
set grid ytics
set border 3
set xtics rotate by 35 right scale 0 nomirror
set ytics nomirror
set lmargin 16
set key outside right top autotitle columnheader

colours = '#d1342f #34495e #4f81a8 #7fb0c9 #8f9e8b #c4c9ce #b5a27a #7a6a8f #4e8a7b #d9b8a0 #6b6b6b'
plot for [i = 1:contenders] 'speeds' using (column(i + 2)):xtic(1) \
	linecolor rgb word(colours, i) title columnheader(i + 2), \
     '' using 0:2:(0.42) with xerrorbars pointtype 0 linewidth 2 linecolor 'black' title 'target'
