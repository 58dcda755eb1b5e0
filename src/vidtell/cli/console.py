from vidtell.terminal import note as note
