package term

import (
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const columnGap = 2

// A Table prints rows in aligned columns. The zero Table is ready.
type Table struct {
	rows   [][]string
	widths []int
}

// Row adds a row. Each cell passes through Line, so cells cannot be styled.
func (t *Table) Row(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		row[i] = Line(cell)
		t.widths[i] = max(t.widths[i], Width(row[i]))
	}
	t.rows = append(t.rows, row)
}

// Print writes the rows to w.
func (t *Table) Print(w io.Writer) error {
	var out strings.Builder
	for _, row := range t.rows {
		padding := 0 // owed to the next cell that has text
		for i, cell := range row {
			if cell != "" {
				out.WriteString(strings.Repeat(" ", padding) + cell)
				padding = 0
			}
			padding += t.widths[i] - Width(cell) + columnGap
		}
		out.WriteByte('\n')
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Width is the number of columns that a terminal gives to s, which has passed through Line.
func Width(s string) (columns int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
