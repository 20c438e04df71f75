package report

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/store"
)

// nodeHeadings are those of a row's cells.
var nodeHeadings = []string{"state", "cores", "runs", "a second", "edges", "findings"}

// Row is the line of one node or harness in a table.
type Row struct {
	Name  string
	Cells []string
}

// nodeRows puts the nodes that are gone last, since a short table is cut at its end.
func nodeRows(nodes []store.Node) []Row {
	var present, gone []Row
	for _, node := range nodes {
		state, list := "here", &present
		switch {
		case node.Self && !node.Connected:
			state = "alone"
		case node.Self:
		case node.Connected:
			state = "joined"
		default:
			state, list = "away", &gone
		}
		*list = append(*list, Row{Text(node.Name), []string{
			state, count(node.Workers), count(node.Execs), count(int(node.Rate)), count(node.Edges), count(node.Findings),
		}})
	}
	return append(present, gone...)
}

// NodeTable lists the campaign's nodes; a campaign on one machine has none.
func (c *Campaign) NodeTable() []Row { return nodeRows(c.Stats.Nodes) }

// Runs counts the runs of all the campaign's nodes.
func (c *Campaign) Runs() uint64 { return c.Stats.Execs + others(c.Stats.Nodes).Execs }

// others sums the runs of the other nodes, and the rates and cores of those present.
func others(nodes []store.Node) (sum store.Node) {
	for _, node := range nodes {
		if node.Self {
			continue
		}
		sum.Execs += node.Execs
		if node.Connected {
			sum.Rate += node.Rate
			sum.Workers += node.Workers
		}
	}
	return sum
}

// runs is the whole campaign's runs, and the words that follow the figure.
func (v *view) runs() (figure, rest string) {
	s, more := v.stats, others(v.stats.Nodes)
	rest = count(int(v.rate+more.Rate)) + " a second, " + plural(s.Workers+more.Workers, "worker")
	if len(s.Nodes) > 1 {
		rest += " on " + count(presentNodes(s.Nodes)) + " of " + plural(len(s.Nodes), "node")
	}
	return count(s.Execs + more.Execs), rest
}

func presentNodes(nodes []store.Node) (present int) {
	for _, node := range nodes {
		if node.Self || node.Connected {
			present++
		}
	}
	return present
}

// nodesInLine is what a log's line says of the whole campaign.
func (v *view) nodesInLine() string {
	s, more := v.stats, others(v.stats.Nodes)
	if len(s.Nodes) == 0 {
		return ""
	}
	return fmt.Sprintf("; nodes %d of %d, with runs %d (%.0f/s)", presentNodes(s.Nodes), len(s.Nodes), s.Execs+more.Execs, v.rate+more.Rate)
}

// nodes is a table of up to most nodes, and a blank line.
func (v *view) nodes(most int) []string {
	const nameWidth = 20
	return v.table(Row{"node", nodeHeadings}, nodeRows(v.stats.Nodes), most, func(row Row) string {
		return fmt.Sprintf("%s%7s%6s%15s%11s%9s%10s", pad(ansi.Truncate(row.Name, nameWidth, "…"), nameWidth),
			row.Cells[0], row.Cells[1], row.Cells[2], row.Cells[3], row.Cells[4], row.Cells[5])
	})
}

// table lays out up to most rows and a blank line, or nothing if there is no row.
func (v *view) table(heading Row, rows []Row, most int, line func(Row) string) []string {
	if len(rows) == 0 {
		return nil
	}
	lines := []string{v.colors.faint(line(heading))}
	for i, row := range rows {
		if i == most-1 && len(rows) > most {
			lines = append(lines, v.colors.faint("and "+count(len(rows)-i)+" more"))
			break
		}
		lines = append(lines, line(row))
	}
	return append(lines, "")
}
