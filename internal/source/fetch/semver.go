package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// chooseVersion returns the wanted version, or the newest in the wanted range.
func chooseVersion(versions []string, wanted string) (string, error) {
	if slices.Contains(versions, wanted) {
		return wanted, nil
	}
	matches, err := versionMatcher(wanted)
	if err != nil {
		return "", err
	}
	var parsed []*semver.Version
	for _, version := range slices.Sorted(slices.Values(versions)) {
		if v, err := semver.NewVersion(version); err == nil {
			parsed = append(parsed, v)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return compareVersions(b, a) })
	if i := slices.IndexFunc(parsed, matches); i >= 0 {
		return parsed[i].Original(), nil
	}
	if len(parsed) == 0 {
		return "", errors.New("the chart has no versions")
	}
	return "", fmt.Errorf("no version matches %q; the newest is %s", cmp.Or(wanted, "*"), parsed[0].Original())
}

// versionMatcher tests for a version or a range. SemVer ignores the build, but a version that names one matches only that.
func versionMatcher(wanted string) (func(*semver.Version) bool, error) {
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return nil, fmt.Errorf("%q is neither a version nor a range", wanted)
	}
	build := buildOf(wanted)
	return func(v *semver.Version) bool { return constraint.Check(v) && (build == "" || build == v.Metadata()) }, nil
}

// buildOf returns what follows the plus in an exact version, and nothing for a range.
func buildOf(wanted string) string {
	exact, err := semver.NewVersion(strings.Trim(wanted, "= "))
	if err != nil {
		return ""
	}
	return exact.Metadata()
}

var numberOrText = regexp.MustCompile(`\d+|\D+`)

// compareVersions also orders the builds of one version, with numbers by their value: 1.0.0, 1.0.0+up9, 1.0.0+up10.
func compareVersions(a, b *semver.Version) int {
	builds := slices.CompareFunc(numberOrText.FindAllString(a.Metadata(), -1), numberOrText.FindAllString(b.Metadata(), -1), func(x, y string) int {
		if strings.Trim(x+y, "0123456789") != "" {
			return cmp.Compare(x, y)
		}
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	return cmp.Or(a.Compare(b), builds)
}

// IsNewer is false where either is no version.
func IsNewer(version, than string) bool {
	a, errA := semver.NewVersion(version)
	b, errB := semver.NewVersion(than)
	return errA == nil && errB == nil && compareVersions(a, b) > 0
}

func isSemver(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

var tagAndDigest = regexp.MustCompile(`(?::([\w.+-]+))?@\w+:[0-9a-f]+$`)

// CheckVersion fails if the chart that was fetched, whose Chart.yaml has the version got, is not the one that
// the reference asks for. It needs no server, so it also covers what comes from the cache or from a pin.
func (r ChartRef) CheckVersion(got string) error {
	r = r.normalized()
	fits := func(wanted string) bool {
		matches, wantedErr := versionMatcher(wanted)
		version, err := semver.NewVersion(got)
		// Only the registry knows what a tag such as stable stands for.
		return wanted == "" || wanted == got || wantedErr != nil || err == nil && matches(version)
	}
	if match := tagAndDigest.FindStringSubmatch(r.Name); match != nil && IsOCI(r.Name) {
		if tag := strings.ReplaceAll(match[1], "_", "+"); isSemver(tag) && !fits(tag) {
			return fmt.Errorf("the digest is that of version %s, but the tag is %s; correct one of them, or remove the tag", got, tag)
		}
		if !fits(r.Version) {
			return fmt.Errorf("the digest is that of version %s, but `version` is %s; correct one of them, or remove `version`", got, r.Version)
		}
	}
	if r.Repo != "" && buildOf(r.Version) != "" && !fits(r.Version) {
		return fmt.Errorf("this is version %s, and not %s; correct `version`, and run `kdeploy pin` if there is a cluster.lock", got, r.Version)
	}
	return nil
}
