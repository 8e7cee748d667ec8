package model

import (
	"fmt"
	"strings"
)

// slot is a source's identity, which outlasts a rename.
type slot int

const (
	base  slot = iota // files; always there, and has the output that defers web and late
	db                // files
	web               // files; needs db, and uses base's output
	app               // a chart with delete hooks; needs db
	late              // a chart without delete hooks; uses base's output
	infra             // a Pulumi project, which all the others need
	slotCount
)

var charts = []slot{app, late}

func (s slot) String() string   { return [...]string{"base", "db", "web", "app", "late", "infra"}[s] }
func (s slot) isChart() bool    { return s == app || s == late }
func (s slot) usesOutput() bool { return s == web || s == late }
func (s slot) needsDB() bool    { return s == web || s == app }

// key is Kind/name. All objects of a deployment are in one namespace.
type key string

const (
	settingsKey  key = "ConfigMap/settings"
	loginKey     key = "Secret/login"
	storeKey     key = "StatefulSet/store"
	readerKey    key = "Deployment/reader"
	sealedKey    key = "ConfigMap/sealed"
	theirsKey    key = "ConfigMap/theirs"
	migrationKey key = "Job/migrate"
	expiringKey  key = "Job/expiring"
	claimKey     key = "PersistentVolumeClaim/data"
	widgetKey    key = "Widget/first"
	crdKey       key = "CustomResourceDefinition/widgets"
	stashKey     key = "Stash/database"
)

// anchor is the object that a source always has.
func (s slot) anchor() key {
	if s == infra {
		return stashKey
	}
	return key("ConfigMap/" + s.String())
}

// randomSecret holds the password that a chart makes anew in every rendering.
func (s slot) randomSecret() key { return key("Secret/" + s.String() + "-random") }

// keptSecret holds the password that a chart keeps with lookup.
func (s slot) keptSecret() key { return key("Secret/" + s.String() + "-kept") }

func (s slot) chartObjects() []key { return []key{s.anchor(), s.randomSecret(), s.keptSecret()} }

func (k key) name() string      { _, name, _ := strings.Cut(string(k), "/"); return name }
func (k key) isImmutable() bool { return k == sealedKey || k == migrationKey }
func (k key) holdsData() bool   { return k == claimKey || k == stashKey }
func (k key) isFailing() bool   { return strings.HasPrefix(string(k), "Pod/") }

// hook returns the chart and the event of a hook.
func (k key) hook() (chart slot, event string, isHook bool) {
	for _, chart := range charts {
		if event, found := strings.CutPrefix(k.name(), "hook-"+chart.String()+"-"); found {
			return chart, event, true
		}
	}
	return 0, "", false
}

// items are the objects that can be in any source of files. The Widget brings its CRD along.
// The Deployment is always in web, since a source that a deferred one needs can restart for that one's config only in the next run.
var items = [...]key{settingsKey, loginKey, sealedKey, theirsKey, migrationKey, expiringKey, claimKey, widgetKey, storeKey, readerKey}

// config is what the user's files say at one step.
type config struct {
	sources [slotCount]sourceConfig
	items   [len(items)]itemConfig
	// storeSize is that of the StatefulSet's claim, in GiB.
	storeSize int
	operator  operatorConfig
}

type sourceConfig struct {
	present bool
	renamed bool
	version int
	// failingPod names a Pod that makes this source of files fail.
	failingPod string
}

type itemConfig struct {
	present bool
	source  slot
	version int
}

func (c config) name(s slot) string {
	if c.sources[s].renamed {
		return s.String() + "-renamed"
	}
	return s.String()
}

// declaration is one object of a config.
type declaration struct {
	source  slot
	version string
}

// declared returns the config's objects, given the output of base.
func (c config) declared(output string) map[key]declaration {
	all := map[key]declaration{}
	for s := range slotCount {
		source := c.sources[s]
		if !source.present {
			continue
		}
		own := declaration{s, fmt.Sprint("v", source.version)}
		if s.usesOutput() {
			own.version += "-" + output
		}
		all[s.anchor()] = own
		if s.isChart() {
			all[s.randomSecret()], all[s.keptSecret()] = own, own
		}
		if source.failingPod != "" {
			all[key("Pod/"+source.failingPod)] = declaration{source: s}
		}
	}
	for i, item := range c.items {
		if item.present && c.sources[item.source].present {
			all[items[i]] = declaration{item.source, fmt.Sprint("v", item.version)}
		}
	}
	if store, found := all[storeKey]; found {
		all[storeKey] = declaration{store.source, fmt.Sprintf("%s-%dGi", store.version, c.storeSize)}
	}
	if widget, found := all[widgetKey]; found {
		all[crdKey] = widget
	}
	return all
}

func (c config) String() string {
	var sources []string
	for s := range slotCount {
		if !c.sources[s].present {
			continue
		}
		text := fmt.Sprint(c.name(s), "=v", c.sources[s].version)
		for i, item := range c.items {
			if item.present && item.source == s {
				text += fmt.Sprint(" ", items[i].name(), "=v", item.version)
			}
		}
		sources = append(sources, strings.TrimSpace(text+" "+c.sources[s].failingPod))
	}
	return fmt.Sprintf("[%s] %dGi %s", strings.Join(sources, "] ["), c.storeSize, c.operator)
}
