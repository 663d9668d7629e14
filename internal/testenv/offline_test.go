package testenv

import (
	"net"
	"testing"
)

func TestOfflineLeavesOnlyLoopback(t *testing.T) {
	Offline(t, nil, func(t *testing.T) {
		addresses, err := net.InterfaceAddrs()
		if err != nil || len(addresses) == 0 {
			t.Fatalf("loopback is not up: %v", err)
		}
		for _, address := range addresses {
			if !address.(*net.IPNet).IP.IsLoopback() {
				t.Errorf("the test has the address %s", address)
			}
		}
	})
}
