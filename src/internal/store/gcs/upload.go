package gcs

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// objectUpload sends an object in one request if it fits in a part, and else in a resumable upload.
type objectUpload struct {
	store *gcsStore
	name  string
	// session is set while a resumable upload is open. Whoever knows it can write the object.
	session url.Values
	sent    int64
	crc     uint32
}

type objectMetadata struct {
	Name        string `json:"name"`
	ContentType string `json:"contentType"`
	CRC32C      string `json:"crc32c,omitempty"`
}

const octetStream = "application/octet-stream"

func (u *objectUpload) path() string { return "/upload" + u.store.objectsPath() }

// checksum takes in a part, and returns the CRC32C of the object so far.
func (u *objectUpload) checksum(part *bucket.Part) string {
	table := crc32.MakeTable(crc32.Castagnoli)
	_, _ = io.Copy(store.WriterFunc(func(p []byte) (int, error) {
		u.crc = crc32.Update(u.crc, table, p)
		return len(p), nil
	}), part.Reader())
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, u.crc))
}

func (u *objectUpload) begin(ctx context.Context) error {
	metadata, err := json.Marshal(objectMetadata{Name: u.name, ContentType: octetStream})
	if err != nil {
		return err
	}
	reply, err := u.store.call(ctx, apiRequest{
		method: http.MethodPost, path: u.path(), query: url.Values{"uploadType": {"resumable"}, "name": {u.name}},
		header: http.Header{"Content-Type": {"application/json"}}, body: bytes.NewReader(metadata), size: int64(len(metadata)),
	})
	if err != nil {
		return err
	}
	// The host in Location is the server's own idea of itself, which may bypass the endpoint.
	session, err := url.Parse(reply.header.Get("Location"))
	if err != nil || !session.Query().Has("upload_id") {
		return store.Permanent(errors.New("the response names no upload session; check the endpoint"))
	}
	u.session = session.Query()
	return nil
}

// send sends a part of an object whose size is total, or "*" while that is unknown.
func (u *objectUpload) send(ctx context.Context, part *bucket.Part, total string, header http.Header) (apiResponse, error) {
	header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", u.sent, u.sent+part.Size()-1, total))
	u.sent += part.Size()
	reply, err := u.store.call(ctx, apiRequest{
		method: http.MethodPut, path: u.path(), query: u.session, header: header, body: part.Reader(), size: part.Size(),
	})
	if status := refusalOf(err).Status; status == http.StatusNotFound || status == http.StatusGone {
		return reply, errors.New("the store has dropped the upload")
	}
	return reply, err
}

func (u *objectUpload) SendPart(ctx context.Context, part *bucket.Part) error {
	if u.session == nil {
		if err := u.begin(ctx); err != nil {
			return err
		}
	}
	u.checksum(part)
	reply, err := u.send(ctx, part, "*", http.Header{})
	if err == nil && reply.header.Get("Range") != fmt.Sprint("bytes=0-", u.sent-1) {
		return errors.New("the store kept only some of a part")
	}
	return err
}

func (u *objectUpload) Finish(ctx context.Context, part *bucket.Part) (err error) {
	var reply apiResponse
	checksum := u.checksum(part)
	if u.session == nil {
		reply, err = u.sendWhole(ctx, part, checksum)
	} else {
		reply, err = u.send(ctx, part, fmt.Sprint(u.sent+part.Size()), http.Header{"X-Goog-Hash": {"crc32c=" + checksum}})
	}
	if err != nil {
		return err
	}
	var stored objectMetadata
	if reply.status >= 300 || json.Unmarshal(reply.body, &stored) != nil || stored.CRC32C != checksum {
		return errors.New("the store did not confirm the object's checksum; check the endpoint")
	}
	u.session = nil
	return nil
}

func (u *objectUpload) sendWhole(ctx context.Context, part *bucket.Part, checksum string) (apiResponse, error) {
	metadata, err := json.Marshal(objectMetadata{Name: u.name, ContentType: octetStream, CRC32C: checksum})
	if err != nil {
		return apiResponse{}, err
	}
	// Framed here, as mime/multipart can only write, and would need a copy of the part.
	boundary := rand.Text()
	head := fmt.Sprintf("--%[1]s\r\nContent-Type: application/json\r\n\r\n%s\r\n--%[1]s\r\nContent-Type: %[3]s\r\n\r\n",
		boundary, metadata, octetStream)
	tail := "\r\n--" + boundary + "--\r\n"
	return u.store.call(ctx, apiRequest{
		method: http.MethodPost, path: u.path(), query: url.Values{"uploadType": {"multipart"}},
		header: http.Header{"Content-Type": {"multipart/related; boundary=" + boundary}},
		body:   io.MultiReader(strings.NewReader(head), part.Reader(), strings.NewReader(tail)),
		size:   int64(len(head)+len(tail)) + part.Size(),
	})
}

// abort cancels an unfinished upload. If that fails, it expires after a week.
func (u *objectUpload) abort(ctx context.Context) {
	if u.session == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bucket.AbortTimeout)
	defer cancel()
	_, _ = u.store.call(ctx, apiRequest{method: http.MethodDelete, path: u.path(), query: u.session})
}
