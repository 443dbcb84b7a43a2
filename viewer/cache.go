package viewer

import "sync"

// latest remembers the last value that was made, for the requests that follow with the same key.
type latest[K comparable, V any] struct {
	mu    sync.Mutex
	valid bool
	key   K
	value V
}

func (c *latest[K, V]) get(key K, make func() (V, error)) (V, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.valid || c.key != key {
		value, err := make()
		if err != nil {
			return value, err
		}
		c.valid, c.key, c.value = true, key, value
	}
	return c.value, nil
}
