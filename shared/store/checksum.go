package store

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
)

// ChecksumBytes is the most memory that one ReadChecksum holds.
const ChecksumBytes = 2 << 20

// checksumWriter computes the checksum of what passes through it.
type checksumWriter struct {
	io.Writer
	crc uint32
}

func (w *checksumWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.crc = crc32.Update(w.crc, crc32.IEEETable, p[:n])
	return n, err
}

func formatChecksum(crc uint32) string { return fmt.Sprintf("%08x", crc) }

// Checksum returns the Object.Checksum of an object that holds data.
func Checksum(data []byte) string { return formatChecksum(crc32.ChecksumIEEE(data)) }

// ReadChecksum reads an object whole, and returns the checksum of what it holds now.
func ReadChecksum(ctx context.Context, st Reader, object Object) (string, error) {
	file, err := st.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer file.Close()
	summed := &checksumWriter{Writer: io.Discard}
	buffer := make([]byte, min(object.Size+1, ChecksumBytes))
	_, err = io.CopyBuffer(summed, io.NewSectionReader(file, 0, object.Size), buffer)
	return formatChecksum(summed.crc), err
}

// withChecksum calls put, and adds to the object the checksum of what write wrote.
func withChecksum(write func(io.Writer) error, put func(func(io.Writer) error) (Object, error)) (Object, error) {
	var summed checksumWriter
	object, err := put(func(w io.Writer) error {
		summed.Writer = w
		return write(&summed)
	})
	if err != nil {
		return Object{}, err
	}
	object.Checksum = formatChecksum(summed.crc)
	return object, nil
}
