package report

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"lurcher/internal/program"
)

func TestShortNames(t *testing.T) {
	for full, want := range map[string]string{
		"parse_header":                       "parse_header",
		"operators::run(int)":                "operators::run",
		"doc::Node::at(unsigned long) const": "doc::Node::at",
		"(anonymous namespace)::Reader::name[abi:cxx11](char const*) &&":                           "Reader::name",
		"unsigned int doc::get<std::map<int, std::vector<int>>, (1 > 2)>(std::vector<int> const&)": "doc::get<…>",
		"std::__cxx11::basic_string<char, std::char_traits<char>>::operator[](unsigned long)":      "std::basic_string<…>::operator[]",
		"std::ostream& doc::operator<<<int>(std::ostream&, doc::List<int> const&)":                 "doc::operator<<<…>",
		"doc::walk(doc::Node*) const::$_0::operator()(int) const":                                  "doc::walk::$_0::operator()",
		"doc::Ref<int>::operator->() const":                                                        "doc::Ref<…>::operator->",
		"doc::Node::operator unsigned int() const":                                                 "doc::Node::operator unsigned int",
		"operator new[](unsigned long)":                                                            "operator new[]",
		"doc::Node::~Node() [clone .cold]":                                                         "doc::Node::~Node",
		"cut<short":                                                                                "cut<short",
	} {
		if got := shortName(full); got != want {
			t.Errorf("%s is shortened to %s, want %s", full, got, want)
		}
	}
}

func TestPageOpensWithATableWithTheNewFindingsFirst(t *testing.T) {
	campaign := sample(t)
	last := campaign.Findings[len(campaign.Findings)-1]
	last.Fixed, last.Severity, last.Function = false, program.Low, "void doc::walk<int>(int)"
	campaign.Fresh = map[string]bool{last.ID: true}
	var page bytes.Buffer
	must(t, campaign.WriteHTML(&page))
	_, table, _ := strings.Cut(page.String(), `<table class="index">`)
	table, rest, _ := strings.Cut(table, "</table>")
	rows := regexp.MustCompile(`href="#f(\w+)"`).FindAllStringSubmatch(table, -1)
	if len(rows) != 3 || rows[0][1] != last.ID || strings.Count(table, ">new<") != 1 || strings.Count(rest, `class="finding"`) != 3 {
		t.Errorf("want three rows before the findings, the new one first:\n%s", table)
	}
	if !strings.Contains(table, `title="void doc::walk&lt;int&gt;(int)">doc::walk&lt;…&gt;<`) {
		t.Errorf("the name is not short:\n%s", table)
	}
}
