package config

// Handover says whether a source is left to another tool once it is installed. The zero value keeps it managed.
type Handover string

// The ways to hand a source over.
const (
	// HandOver is "handover: true".
	HandOver Handover = "true"
	// HandOverToHelm also writes Helm's release record, so that Helm or Flux upgrades the release.
	HandOverToHelm Handover = "helm"
)

func (d *decoder) decodeHandover(n *node, path keyPath) Handover {
	if n.text == string(HandOverToHelm) {
		return HandOverToHelm
	}
	if d.decodeBool(n, path, "true, false or helm") {
		return HandOver
	}
	return ""
}

func (s Source) checkHandover(found *problems, path keyPath) {
	switch {
	case s.Handover != "" && s.Handover != HandOver && s.Handover != HandOverToHelm:
		found.add(path, "%q is neither true nor helm", string(s.Handover))
	case s.Handover == HandOverToHelm && s.Kind() != ChartSource && !s.IsStack():
		found.add(path, "only a chart can be handed over to Helm, and the source has %s; write true", string(s.Kind()))
	}
}
