package report

import (
	"fmt"
	"image/color"
)

// rgb is an opaque colour, written 0xRRGGBB. It prints as CSS.
type rgb uint32

const (
	ink    rgb = 0x1c2430
	muted  rgb = 0x5b6675
	grey   rgb = 0x9aa3af
	faint  rgb = 0xe6e9ee
	accent rgb = 0x3563c9
)

// Groups have darker colours than clusters, so that group 0 is not taken for cluster 0.
var (
	clusterPalette = [...]rgb{
		0x3b6fd4, 0xf08c1a, 0x2fa36b, 0xe0475b, 0x9160d8, 0x35b8d0,
		0x9a6a45, 0xee86c0, 0xa3b824, 0x66768c, 0xe6c020, 0x14706e,
	}
	groupPalette = [...]rgb{0x0f6b6b, 0xa8431c, 0x53389e, 0x7d7000, 0xa11d64, 0x1b4a8a, 0x3c7a1e, 0x5c4033}
)

func (c rgb) RGBA() (r, g, b, a uint32) { return c.withAlpha(0xff).RGBA() }

func (c rgb) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

func (c rgb) withAlpha(alpha uint8) color.NRGBA {
	return color.NRGBA{R: uint8(c >> 16 & 0xff), G: uint8(c >> 8 & 0xff), B: uint8(c & 0xff), A: alpha}
}

// tag names a cluster or a group. The colour follows the id, so it lasts through a series of runs.
type tag struct {
	ID     int32
	Colour rgb
}

func clusterTag(id int32) tag { return tag{id, clusterPalette[int(id)%len(clusterPalette)]} }
func groupTag(id int32) tag   { return tag{id, groupPalette[int(id)%len(groupPalette)]} }

func (s *sectionBuilder) tag(c int) tag { return clusterTag(s.Model.Clusters[c]) }
