# no defaults
