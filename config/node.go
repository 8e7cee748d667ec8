package config

type node struct{}
