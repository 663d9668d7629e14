package config

// Console says where the owner's web pages are served.
type Console struct {
	Port int `yaml:"port"` // on loopback; zero takes any that is free
}

func (c *checker) console(given Console) {
	if given.Port != 0 && (given.Port < 1024 || given.Port > 65535) {
		c.fail(`"port" must be from 1024 to 65535; leave it out to take any free port`, "console", "port")
	}
}
