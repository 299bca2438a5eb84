package result

import "slices"

// OtherWarnings returns the warnings that are not notes too.
func (m *Model) OtherWarnings() []string {
	return slices.DeleteFunc(slices.Clone(m.Warnings), func(warning string) bool { return slices.Contains(m.Notes, warning) })
}
