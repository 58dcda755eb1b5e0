from vidtell.terminal import printable as printable
