package plan

// ForgetOldManifest comes before a changed manifest is written. If the run then dies, nobody knows which of the two
// the cluster has, so the next run must not call a difference from the old one drift.
// A Job keeps its digest, which is what stops it from running again once it has expired.
func (s *Step) ForgetOldManifest() {
	if s.Writes() && s.Entry.ManifestDigest != s.digest && !s.Entry.IsJob() {
		s.Entry.ManifestDigest = ""
	}
}
