package config_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kdeploy/kdeploy/config"
)

func ExampleLoad() {
	cfg, err := config.Load(context.Background(), []string{"testdata/cluster.yaml"}, config.LoadOptions{
		Vars: map[string]string{"replicas": "3"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, source := range cfg.Sources {
		fmt.Println(source.Name, source.Version, source.Values, cfg.SourceTimeout(source))
	}
	// Output: web 1.10 map[replicas:3] 10m0s
}

func ExampleConfig_Validate() {
	cfg := &config.Config{
		Name: "shop",
		Sources: []config.Source{
			{Name: "database", Chart: "charts/postgres"},
			{Name: "web", Files: []string{"web/*.yaml"}, Needs: []string{"databse"}},
		},
	}
	fmt.Println(cfg.Validate())
	// Output: source "web": needs[0]: unknown source "databse"; did you mean "database"?
}
