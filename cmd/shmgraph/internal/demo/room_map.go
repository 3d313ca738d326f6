package demo

import (
	"cmp"
	"fmt"
	"strings"
)

const mapColumns, mapRows = 24, 8

// Styles are the parameters of a terminal's "select graphic rendition" sequence.
const (
	bold  = 1
	faint = 2
)

var cupStyles = [len(colours)]int{31, 32, 94}

func (d *display) styled(style int, s string) string {
	if !d.colour {
		return s
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", style, s)
}

// drawRoom returns the room from above: the robot, the cups by their initials, and the way to the goal.
func (d *display) drawRoom(m moment) []string {
	var cells [mapRows][mapColumns]string
	mark := func(p point, symbol string) {
		row, column := int((0.5-p.y/roomDepth)*mapRows), int((0.5+p.x/roomWidth)*mapColumns)
		cells[min(max(row, 0), mapRows-1)][min(max(column, 0), mapColumns-1)] = symbol
	}
	if m.goal != nil {
		const steps = 8
		for step := range steps {
			along := float64(step) / steps
			mark(point{m.robot.x + along*(m.goal.at.x-m.robot.x), m.robot.y + along*(m.goal.at.y-m.robot.y)}, d.styled(faint, "·"))
		}
	}
	for _, c := range m.cups {
		mark(c.at, d.styled(cupStyles[c.colour], colours[c.colour][:1]))
	}
	mark(m.robot, d.styled(bold, "@"))

	wall := strings.Repeat("─", mapColumns)
	lines := []string{"┌" + wall + "┐"}
	for _, row := range cells {
		line := "│"
		for _, cell := range row {
			line += cmp.Or(cell, " ")
		}
		lines = append(lines, line+"│")
	}
	return append(lines, "└"+wall+"┘  "+d.styled(faint, "@ robot   r g b cups"))
}
