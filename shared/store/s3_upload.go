package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // see contentMD5
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	// PutBytes is the most memory that one Put holds, for an object of up to 16 GiB.
	PutBytes = 2 * partBytes

	partBytes = 8 << 20
	// Parts double in size after this many, so that S3's limit of 10,000 holds over 400 GiB.
	partsPerSize = 2048

	uploadTagKey   = "kmeans-upload"
	abandonTimeout = 2 * time.Second
)

var partBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// unsignedPayload spares both ends a SHA-256 of the body. The SDK does the same by itself over HTTPS.
var unsignedPayload = s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

// Put keeps each part in memory until S3 has it, so a broken transfer repeats one request, not the encoding.
func (s *s3Store) Put(ctx context.Context, location string, write func(io.Writer) error) (Object, error) {
	u := &upload{ctx: ctx, store: s, location: location, filling: partBuffers.Get().(*bytes.Buffer)}
	defer u.abandon(ctx)
	defer func() { recycle(u.filling) }()
	writeErr := write(u)
	// A failed part comes first: it is the cause of writeErr, and an encoder may have hidden its kind.
	if err := u.sending.Wait(); err != nil {
		return Object{}, err
	}
	if writeErr != nil {
		return Object{}, writeErr
	}
	etag, err := u.finish()
	if err != nil {
		return Object{}, err
	}
	return Object{Location: location, Size: u.size, ETag: etag}, nil
}

func (s *s3Store) PutTemporary(ctx context.Context, location string, write func(io.Writer) error) (Object, error) {
	return s.Put(ctx, location, write)
}

// contentMD5 lets the server refuse a body that was damaged on the way. A bucket with Object Lock requires it.
func contentMD5(body []byte) *string {
	sum := md5.Sum(body) //nolint:gosec // S3 prescribes MD5, which guards against accidents here
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

func recycle(buffer *bytes.Buffer) {
	buffer.Reset()
	partBuffers.Put(buffer)
}

// upload fills one part while it sends the one before.
type upload struct {
	multipart
	ctx     context.Context
	filling *bytes.Buffer
	sending errgroup.Group
	started int // parts handed to sending
	size    int64
}

func (u *upload) Write(p []byte) (int, error) {
	for unwritten := p; len(unwritten) > 0; {
		room := partBytes<<(u.started/partsPerSize) - u.filling.Len()
		if room == 0 {
			if err := u.sendFilled(); err != nil {
				return len(p) - len(unwritten), err
			}
			continue
		}
		n, _ := u.filling.Write(unwritten[:min(room, len(unwritten))])
		unwritten = unwritten[n:]
		u.size += int64(n)
	}
	return len(p), nil
}

func (u *upload) sendFilled() error {
	if err := u.sending.Wait(); err != nil {
		return err
	}
	part := u.filling
	u.filling = partBuffers.Get().(*bytes.Buffer)
	u.filling.Grow(partBytes)
	u.started++
	u.sending.Go(func() error {
		defer recycle(part)
		return u.send(part.Bytes())
	})
	return nil
}

func (u *upload) send(part []byte) error {
	return u.add(u.ctx, func(c *s3.Client, at address, number *int32) (*string, error) {
		reply, err := c.UploadPart(u.ctx, &s3.UploadPartInput{
			Bucket: at.bucket, Key: at.key, UploadId: u.id, PartNumber: number, Body: bytes.NewReader(part), ContentMD5: contentMD5(part),
		}, unsignedPayload)
		if err != nil {
			return nil, err
		}
		return reply.ETag, nil
	})
}

func (u *upload) finish() (etag string, err error) {
	if u.started > 0 {
		if err := u.send(u.filling.Bytes()); err != nil {
			return "", err
		}
		return u.complete(u.ctx)
	}
	err = u.store.retry(u.ctx, u.location, func(c *s3.Client, at address) error {
		body := u.filling.Bytes()
		input := &s3.PutObjectInput{Bucket: at.bucket, Key: at.key, Body: bytes.NewReader(body), ContentMD5: contentMD5(body)}
		if strings.HasSuffix(u.location, ".html") {
			input.ContentType = new("text/html; charset=utf-8") // so that a browser shows it
		}
		reply, err := c.PutObject(u.ctx, input, unsignedPayload)
		if err == nil {
			etag = unquoted(reply.ETag)
		}
		return err
	})
	return etag, err
}

// multipart is an object that S3 assembles from parts. It begins with its first part.
type multipart struct {
	store     *s3Store
	location  string
	id        *string // nil unless an upload is open
	uploadTag string  // stored with the object, to tell it from an older one
	parts     []types.CompletedPart
}

// add appends the part that send transfers.
func (m *multipart) add(ctx context.Context, send func(c *s3.Client, at address, number *int32) (etag *string, err error)) error {
	number := new(int32(len(m.parts) + 1))
	return m.store.retry(ctx, m.location, func(c *s3.Client, at address) error {
		if m.id == nil {
			m.uploadTag = rand.Text()
			reply, err := c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
				Bucket: at.bucket, Key: at.key, Metadata: map[string]string{uploadTagKey: m.uploadTag},
			})
			if err != nil {
				return err
			}
			m.id = reply.UploadId
		}
		etag, err := send(c, at, number)
		if err == nil {
			m.parts = append(m.parts, types.CompletedPart{ETag: etag, PartNumber: number})
		}
		return err
	})
}

// complete asks the object for its ETag, because an attempt whose reply was lost may have completed the upload,
// and because some servers reply with an ETag that they never use again.
func (m *multipart) complete(ctx context.Context) (etag string, err error) {
	err = m.store.retry(ctx, m.location, func(c *s3.Client, at address) error {
		_, err := c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: at.bucket, Key: at.key, UploadId: m.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: m.parts},
		})
		if err != nil && errorCode(err) != "NoSuchUpload" {
			return err
		}
		head, headErr := headObject(ctx, c, at)
		switch {
		case headErr != nil && statusOf(headErr) != http.StatusNotFound:
			return headErr
		case headErr != nil || err != nil && head.Metadata[uploadTagKey] != m.uploadTag:
			return cmp.Or(err, headErr)
		}
		m.id, etag = nil, unquoted(head.ETag)
		return nil
	})
	return etag, err
}

// abandon frees the parts of an upload that is still open, even after ctx has ended.
func (m *multipart) abandon(ctx context.Context) {
	if m.id == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	err := m.store.retry(ctx, m.location, func(c *s3.Client, at address) error {
		_, err := c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: at.bucket, Key: at.key, UploadId: m.id})
		return err
	})
	if err != nil {
		m.store.Log.Debug("an unfinished upload is left in the bucket", "location", m.location, "error", err)
	}
}
