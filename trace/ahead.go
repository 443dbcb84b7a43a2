package trace

// batchesAhead is how many batches go round between a reader and the goroutine that decodes for it.
// Waking a core can take as long as reading two of them.
const batchesAhead = 6

// ahead decodes on a goroutine that ends whenever it has no batch to fill and is started again later, so a
// reader needs no closing.
type ahead struct {
	free, filled chan *batch
	idle         chan *decoder // has the decoder while no goroutine does
}

// newAhead takes over a decoder. The reader has one batch already.
func newAhead(d *decoder) *ahead {
	a := &ahead{make(chan *batch, batchesAhead), make(chan *batch, batchesAhead), make(chan *decoder, 1)}
	for range batchesAhead - 1 {
		a.free <- new(batch)
	}
	d.payloads = append(d.payloads, make([]payload, batchesAhead-1)...)
	a.idle <- d
	return a
}

// next takes back a batch that has been read and was not the last, and returns the one after it.
func (a *ahead) next(spent *batch) *batch {
	a.free <- spent
	if len(a.free) < batchesAhead/2 {
		return <-a.filled
	}
	// Starting a goroutine is worth it only now that half are free. One that is still at work may be about
	// to end without having seen spent.
	if len(a.idle) == 0 {
		select {
		case b := <-a.filled:
			return b
		case d := <-a.idle:
			a.idle <- d
		}
	}
	go a.work(<-a.idle)
	return <-a.filled
}

func (a *ahead) work(d *decoder) {
	for len(a.free) > 0 {
		b := <-a.free
		d.fill(b, aheadBatchSize)
		last := b.last
		if a.filled <- b; last {
			return
		}
	}
	a.idle <- d
}
