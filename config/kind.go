package config

// SourceKind is the key that says where a source's content comes from.
type SourceKind string

// The kinds of source.
const (
	FilesSource     SourceKind = "files"
	KustomizeSource SourceKind = "kustomize"
	ChartSource     SourceKind = "chart"
	PulumiSource    SourceKind = "pulumi"
	StackRefSource  SourceKind = "stackRef"
)

// Kind returns the kind of a valid source. An inline Program is a PulumiSource.
func (s Source) Kind() SourceKind {
	switch {
	case s.Pulumi != "" || s.Program != nil:
		return PulumiSource
	case s.StackRef != "":
		return StackRefSource
	case s.Chart != "":
		return ChartSource
	case s.Kustomize != "":
		return KustomizeSource
	default:
		return FilesSource
	}
}

// IsStack reports whether the source is a Pulumi project or a stack reference, and so has no objects.
func (s Source) IsStack() bool { return s.Kind() == PulumiSource || s.Kind() == StackRefSource }
