package audit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
)

// columns are all of a record's columns. The last is the keyed hash of the others.
const columns = "seq, time, kind, call_id, task, tool, verdict, code, body, hash"

type secretKey []byte

func (k secretKey) mac() hash.Hash { return hmac.New(sha256.New, k) }

// sum gives the keyed hash of two numbers and some fields, each behind its length.
func sum(mac hash.Hash, seq, time int64, fields ...string) string {
	size := 16
	for _, field := range fields {
		size += 8 + len(field)
	}
	data := binary.BigEndian.AppendUint64(make([]byte, 0, size), uint64(seq))
	data = binary.BigEndian.AppendUint64(data, uint64(time))
	for _, field := range fields {
		data = append(binary.BigEndian.AppendUint64(data, uint64(len(field))), field...)
	}
	mac.Reset()
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(data[:0]))
}

func (r *Record) hash(mac hash.Hash, seq int64, previous string) string {
	return sum(mac, seq, r.time, "record", previous, r.kind, r.callID, r.task, r.tool, r.verdict, r.code, r.body)
}

// A head names the last record. The zero head is that of an empty log.
type head struct {
	seq       int64
	hash, mac string
}

// noHead stands for a head that is missing.
var noHead = head{seq: -1}

func signHead(mac hash.Hash, seq int64, hash string) head {
	if seq == 0 {
		return head{}
	}
	return head{seq, hash, sum(mac, seq, 0, "head", hash)}
}

func (h head) genuine(key secretKey) bool {
	return hmac.Equal([]byte(h.String()), []byte(signHead(key.mac(), h.seq, h.hash).String()))
}

// String is the head as its file holds it.
func (h head) String() string { return fmt.Sprintf(headFormat, h.seq, h.hash, h.mac) }

const headFormat = "%d %q %q\n"

func parseHead(text string) head {
	var h head
	if _, err := fmt.Sscanf(text, headFormat, &h.seq, &h.hash, &h.mac); err != nil {
		return noHead
	}
	return h
}
