package render

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// mayBeRandom reports whether the chart names a function that gives another result each time.
func (c *Chart) mayBeRandom() bool {
	return slices.ContainsFunc([]string{
		"randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle",
		"genCA", "genPrivateKey", "genSelfSignedCert", "genSignedCert", "bcrypt", "htpasswd", "encryptAES",
	}, c.content.mentions)
}

// findRegenerated finds the deployed fields that get a new random value, by rendering a second time with the
// same inputs. Deployed is nil for a release that is adopted, whose fields all count.
func (r *renderer) findRegenerated(ctx context.Context, next *draft, deployed []*object.Object) error {
	again, err := r.execute(ctx, next.Revision, r.upgrade, r.cluster.get)
	if isJobError(err) {
		return nil // the rendering that counts has succeeded
	} else if err != nil {
		return err
	}
	twins, before := byID(again.objects), byID(deployed)
	next.regenerated = map[*object.Object][]fieldpath.Path{}
	for _, o := range next.objects {
		twin, old := twins[o.ID()], before[o.ID()]
		events := hookEvents(o.Unstructured)
		isApplied := len(events) == 0 || slices.Contains(events, "pre-upgrade") || slices.Contains(events, "post-upgrade")
		if twin == nil || !isApplied {
			continue
		}
		for _, change := range fieldpath.Diff(o.Object, twin.Object) {
			if deployed == nil || old != nil && change.Path.Exists(old.Object) {
				next.regenerated[o] = append(next.regenerated[o], change.Path)
			}
		}
	}
	return nil
}

// markGenerated also renders a second time. It pairs the objects by their place, since a name can be random too.
func (r *renderer) markGenerated(ctx context.Context, next *draft) error {
	if !r.mayBeRandom() && !r.content.mentions("now") {
		return nil
	}
	later := *r
	later.clockAhead = true
	again, err := later.execute(ctx, next.Revision, r.upgrade, r.cluster.get)
	if err != nil {
		return err
	}
	twins := map[string][]*object.Object{}
	for _, twin := range again.objects {
		twins[twin.Origin] = append(twins[twin.Origin], twin)
	}
	for _, o := range next.objects {
		if left := twins[o.Origin]; len(left) > 0 && left[0].GetKind() == o.GetKind() {
			twins[o.Origin] = left[1:]
			for _, change := range fieldpath.Diff(o.Object, left[0].Object) {
				o.Generated = append(o.Generated, change.Path)
			}
		}
	}
	return nil
}

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	nowInAction    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w.$]*now\w*`)
)

// withClockAhead makes a template's now differ in every part, from the second to the year. Helm's engine takes no functions along with a lookup.
func withClockAhead(template []byte) []byte {
	return templateAction.ReplaceAllFunc(template, func(action []byte) []byte {
		return nowInAction.ReplaceAllFunc(action, func(word []byte) []byte {
			if string(word) != "now" {
				return word
			}
			return fmt.Appendf(nil, "((now.AddDate 1 1 1).Add %d)", time.Hour+time.Minute+time.Second)
		})
	})
}

func byID(objects []*object.Object) map[object.ID]*object.Object {
	all := make(map[object.ID]*object.Object, len(objects))
	for _, o := range objects {
		all[o.ID()] = o
	}
	return all
}

// Warnings are for the objects and hooks that the transforms have left, and skip the fields that they ignore.
func (out *Output) Warnings(transformed []*object.Object) []string {
	var warnings, fields []string
	if out.warning != "" {
		warnings = append(warnings, out.warning)
	}
	for _, o := range transformed {
		for _, path := range out.regenerated[o] {
			if !slices.ContainsFunc(o.Ignored, func(mark object.Mark) bool { return mark.Path.Covers(path) }) && path.Exists(o.Object) {
				fields = append(fields, fmt.Sprintf("%s of %s", path, o.ID()))
			}
		}
	}
	if len(fields) > 0 {
		warnings = append(warnings, "the chart is rendered again, so its random values are generated anew: "+summarize(fields)+
			"; to keep one, set it in the chart's values or use the ignore transform")
	}
	return warnings
}

// summarize lists the first few names.
func summarize(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
