package store

// Of gives the campaign that holds a finding.
func (f *Folder) Of(string) *Folder { return f }
