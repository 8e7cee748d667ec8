package project

import (
	"encoding/json"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/internal/output"
)

func TestAProgramGetsExactlyItsConfig(t *testing.T) {
	t.Parallel()
	const password = "the-password"
	cases := map[string]struct {
		value    any
		want     string
		isSecret bool
	}{
		"text":       {"0123 \n", "0123 \n", false},
		"account":    {"123456789012", "123456789012", false},
		"number":     {int64(9007199254740993), "9007199254740993", false},
		"fraction":   {0.5, "0.5", false},
		"dotted.key": {true, "true", false},
		"object":     {map[string]any{"a": nil, "b": []any{1, "2", false}, "c": map[string]any{}, "d": "2024-01-01"}, `{"a":null,"b":[1,"2",false],"c":{},"d":"2024-01-01"}`, false},
		"lookalike":  {map[string]any{"secure": "yes"}, `{"secure":"yes"}`, false},
		"password":   {password + "\r\n", password + "\r\n", true},
		"db.main":    {map[string]any{"port": 1, `log."in"`: []any{password}}, `{"log.\"in\"":["the-password"],"port":1}`, true},
		"pin":        {map[string]any{"pin": 47114711}, `{"pin":47114711}`, true},
	}
	var got sync.Map
	f := newFixture(t, func(ctx *pulumi.Context) error {
		for name := range cases {
			text, _ := ctx.GetConfig("shop.infra:" + name)
			got.Store(name, [2]any{text, ctx.IsConfigSecret("shop.infra:" + name)})
		}
		_, hasScratchKey := ctx.GetConfig(scratchKey().String())
		got.Store("scratch", hasScratchKey)
		return nil
	})
	f.source.Stack = "organization/shop.infra/prod"
	f.opts.Config, f.opts.Secrets = map[string]any{}, []string{password, "47114711"}
	for name, c := range cases {
		f.opts.Config[name] = c.value
	}
	f.create()
	for name, c := range cases {
		if value, _ := got.Load(name); value != [2]any{c.want, c.isSecret} {
			t.Errorf("%s: got %q, want %q and secret: %v", name, value, c.want, c.isSecret)
		}
	}
	if has, _ := got.Load("scratch"); has != false {
		t.Error("the program has got the scratch key")
	}
}

func TestAYAMLProjectGetsTextAsText(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.write("shop.infra",
		"config: {account: {type: string}, id: {type: string}, policy: {type: string}, version: {default: '1'}, pin: {type: string, secret: true},",
		"  replicas: {type: integer}, db: {type: object}}",
		"outputs: {arn: 'iam::${account}', id: '${id}', policy: '${policy}', version: '${version}', pin: '${pin}', replicas: '${replicas}',",
		"  letter: '${letter}', count: '${count}', db: '${db}'}")
	f.opts.Secrets = []string{"14711e2", "the-password"}
	f.opts.Config = map[string]any{
		"account": "123456789012", "id": 123456789012, "policy": `{"a": 1}`, "version": "1.10", "pin": "14711e2", "replicas": "3",
		"letter": "t", "count": "3", "db": map[string]any{"password": "the-password", "port": 5432},
	}
	f.create()
	outputs, _, err := output.Reveal(f.read().Outputs(t.Context()))
	f.must(err)
	data, err := json.Marshal(outputs)
	f.must(err)
	f.equal("the outputs", string(data), `{"arn":"iam::123456789012","count":3,"db":{"password":"the-password","port":5432},"id":"123456789012",`+
		`"letter":"t","pin":"14711e2","policy":"{\"a\": 1}","replicas":3,"version":"1.10"}`)
}
