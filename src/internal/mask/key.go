package mask

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"math/bits"
)

// minKeyBytes is the length from which a key may be hard to guess. Whoever has the key can test guesses of a value.
const minKeyBytes = 16

// HasShortKey says whether the key could be found by trying.
func (m *Masker) HasShortKey() bool { return len(m.key.secret) > 0 && len(m.key.secret) < minKeyBytes }

// key is what follows from the user's secret. Users keep masked data, so no result may change between releases.
type key struct {
	secret  []byte
	hashKey []byte
	block   cipher.Block
	// days is how far back dates move.
	days int
}

func newKey(secret string) *key {
	const leastDays, spanDays = 30, 335
	k := &key{secret: []byte(secret)}
	k.hashKey = k.derive("hash")
	k.block, _ = aes.NewCipher(k.derive("permutation")) // only a wrong length fails
	k.days = leastDays + int(binary.BigEndian.Uint32(k.derive("date"))%spanDays)
	return k
}

func (k *key) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, k.secret)
	mac.Write([]byte("holdfast mask " + purpose))
	return mac.Sum(nil)
}

// scrambler has the buffers of one goroutine.
type scrambler struct {
	*key
	mac    hash.Hash
	digest [sha256.Size]byte
	buffer [aes.BlockSize]byte
}

func (k *key) scrambler() *scrambler { return &scrambler{key: k, mac: hmac.New(sha256.New, k.hashKey)} }

// sum returns the value's HMAC, which lasts until the next call.
func (s *scrambler) sum(value []byte) []byte {
	s.mac.Reset()
	s.mac.Write(value)
	return s.mac.Sum(s.digest[:0])
}

const feistelRounds = 8

// permute maps the numbers below n to each other, one to one. It takes the next in an order that only the key tells,
// so no number stays as it is unless n is 1.
func (s *scrambler) permute(x, n uint64) uint64 {
	width := max(bits.Len64(n-1), 2)
	for {
		position := s.feistel(x, n, width, 0, 1)
		if x = s.feistel((position+1)&(1<<width-1), n, width, feistelRounds-1, -1); x < n {
			return x
		}
	}
}

// feistel permutes the numbers of that many bits, differently for each n. The rounds in reverse undo it.
func (s *scrambler) feistel(x, n uint64, width, round, step int) uint64 {
	lowBits := width / 2
	halves := [2]uint64{x >> lowBits, x & (1<<lowBits - 1)}
	masks := [2]uint64{1<<(width-lowBits) - 1, 1<<lowBits - 1}
	for ; round >= 0 && round < feistelRounds; round += step {
		side := round % 2
		binary.LittleEndian.PutUint64(s.buffer[:], n)
		binary.LittleEndian.PutUint64(s.buffer[8:], halves[1-side]|uint64(round)<<32)
		s.block.Encrypt(s.buffer[:], s.buffer[:])
		halves[side] ^= binary.LittleEndian.Uint64(s.buffer[:]) & masks[side]
	}
	return halves[0]<<lowBits | halves[1]
}

// permuteText replaces text of an alphabet, in place, by other text of that length. There must be under 2^64 such texts.
func (s *scrambler) permuteText(text []byte, alphabet *alphabet) {
	base := uint64(len(alphabet.letters))
	x, n := uint64(0), uint64(1)
	for _, b := range text {
		x, n = x*base+uint64(alphabet.ranks[b]-1), n*base
	}
	x = s.permute(x, n)
	for i := len(text) - 1; i >= 0; i-- {
		text[i], x = alphabet.letters[x%base], x/base
	}
}

type alphabet struct {
	letters string
	// ranks count from 1, and are zero for what is no letter.
	ranks [256]byte
}

var (
	digits     = newAlphabet("0123456789")
	lowerCodes = newAlphabet("0123456789abcdefghijklmnopqrstuvwxyz")
	upperCodes = newAlphabet("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	// phoneSigns are all that a value may have to keep its layout.
	phoneSigns = newAlphabet("0123456789+-()./ ")
)

func newAlphabet(letters string) *alphabet {
	a := &alphabet{letters: letters}
	for i := range letters {
		a.ranks[letters[i]] = byte(i + 1)
	}
	return a
}

func (a *alphabet) spells(text []byte) bool {
	for _, b := range text {
		if a.ranks[b] == 0 {
			return false
		}
	}
	return true
}
