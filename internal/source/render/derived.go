package render

// Values returns the values from the source's files and its config, which the caller must not edit.
func (c *Chart) Values() map[string]any { return c.values }
