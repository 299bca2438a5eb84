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
