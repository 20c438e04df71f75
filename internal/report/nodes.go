package report

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/store"
)

// nodeHeadings are those of a row's cells.
var nodeHeadings = []string{"state", "cores", "runs", "a second", "edges", "findings"}

// NodeRow is one node's line in a table.
type NodeRow struct {
	Name  string
	Cells []string
}

// nodeRows puts the nodes that are gone last, since a short table is cut at its end.
func nodeRows(nodes []store.Node) []NodeRow {
	var present, gone []NodeRow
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
		*list = append(*list, NodeRow{Text(node.Name), []string{
			state, count(node.Workers), count(node.Execs), count(int(node.Rate)), count(node.Edges), count(node.Findings),
		}})
	}
	return append(present, gone...)
}

// NodeTable lists the campaign's nodes; a campaign on one machine has none.
func (c *Campaign) NodeTable() []NodeRow { return nodeRows(c.Stats.Nodes) }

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
	rows := nodeRows(v.stats.Nodes)
	if len(rows) == 0 {
		return nil
	}
	line := func(name string, cells []string) string {
		return fmt.Sprintf("%s%7s%6s%15s%11s%9s%10s", pad(ansi.Truncate(name, nameWidth, "…"), nameWidth),
			cells[0], cells[1], cells[2], cells[3], cells[4], cells[5])
	}
	lines := []string{v.colors.faint(line("node", nodeHeadings))}
	for i, row := range rows {
		if i == most-1 && len(rows) > most {
			lines = append(lines, v.colors.faint("and "+count(len(rows)-i)+" more"))
			break
		}
		lines = append(lines, line(row.Name, row.Cells))
	}
	return append(lines, "")
}
