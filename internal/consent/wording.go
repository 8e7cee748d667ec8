package consent

import "strings"

// Errors, warnings and reasons name a consent as the Go API does, through String or Remedy. The other front ends
// translate the finished text, because by then it has been wrapped and masked, or read back from the history.

// String names the consents for a message: "Options.AllowReplace and Options.DeleteData".
func (s Set) String() string {
	var names []string
	for _, c := range All() {
		if s.Has(c.Set) {
			names = append(names, "Options."+c.Field())
		}
	}
	return strings.Join(names, " and ")
}

// Remedy tells the user to give the consents: "set Options.Adopt".
func (s Set) Remedy() string { return "set " + s.String() }

// AsFlags words a message for the CLI: "pass --adopt".
func AsFlags(message string) string {
	return translate(message, "pass", func(c Consent) string { return "--" + c.Flag })
}

// AsInputs words a message for the Pulumi resource: "set adopt: true".
func AsInputs(message string) string {
	return translate(message, "set", func(c Consent) string { return c.Name + ": true" })
}

func translate(message, verb string, name func(Consent) string) string {
	if !strings.Contains(message, "Options.") {
		return message
	}
	var pairs []string
	for _, c := range All() {
		pairs = append(pairs, c.Set.Remedy(), verb+" "+name(c), c.Set.String(), name(c))
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
